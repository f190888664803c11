# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Builds modules for the kernel that use_kernel chose. Each kernel has its own copy of the
# checkout in the cache, so the checkout stays clean and nothing is built twice.

# shellcheck source=tools/testing/lib/kernels.sh
. "$(dirname "${BASH_SOURCE[0]}")/kernels.sh"

WORK=$CACHE/build/${TOP##*/}-$(cksum <<<"$TOP" | cut -d' ' -f1)

# copy_sources FROM TO: bring TO up to date, and keep what was built there.
copy_sources() {
	need rsync
	mkdir -p "$2"
	rsync -rlp --checksum --delete --exclude={.git,/out,'*.o','*.ko','*.mod','*.mod.c'} \
		--exclude={'.*.cmd',Module.symvers,modules.order} "$1/" "$2/"
}

# kbuild DIR [ARGUMENT...]: run the kernel's make on a directory under $CACHE/build.
kbuild() {
	local make=(make -s -C "$KDIR" ARCH="$KARCH" M="$1" -j"$JOBS" "${@:2}")
	[[ $KARCH != arm64 ]] || make+=(CROSS_COMPILE="$ARM64_PREFIX")
	if [[ $KROOT ]]; then in_root "$KROOT" "${make[@]}"; else MAKEFLAGS='' "${make[@]}"; fi
}

# build_modules [DIR...]: palloc.ko, and the modules in these directories of the checkout. A warning
# is an error. Sets BUILD to the copy of the checkout that holds them.
build_modules() {
	local dir lock
	BUILD=$WORK/$KERNEL/palloc
	# Suites run side by side.
	mkdir -p "$BUILD"
	exec {lock}>"$BUILD.lock"
	flock "$lock"
	step "Building palloc.ko ${*:+and $* }for the $KERNEL kernel"
	copy_sources "$TOP" "$BUILD"
	for dir in . "$@"; do
		# Kbuild does not notice that the symbols of another module have changed.
		if [[ $BUILD/Module.symvers -nt $BUILD/$dir/Module.symvers ]]; then
			rm -f "$BUILD/$dir/Module.symvers"
		fi
		quietly "$BUILD.log" kbuild "$(realpath "$BUILD/$dir")" KCFLAGS=-Werror modules
		if grep -i warning "$BUILD.log" >&2; then die "$dir built with warnings"; fi
	done
	exec {lock}>&-
}

# user_cc ARGUMENT...: compile user-space code, which is C23. Paths are absolute.
user_cc() {
	local cc=${CC:-gcc} flags=(-std=c23 -D_GNU_SOURCE -O2 -Wall -Wextra -Werror)
	# No Debian release has GCC 16 as a cross compiler yet, so this is the kernel's own. The
	# guest has no libraries for arm64.
	if [[ ${KARCH:-} == arm64 ]]; then
		in_root "$KROOT" aarch64-linux-gnu-gcc -static "${flags[@]}" "$@"
		return
	fi
	(($("$cc" -dumpversion | cut -d. -f1) >= 16)) ||
		die "user-space code needs GCC 16; $cc is $("$cc" -dumpversion). Name another with CC="
	"$cc" "${flags[@]}" "$@"
}
