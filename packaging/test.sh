#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Follows Documentation/install.rst on clean Debian systems, from a clone and from the packages,
# and boots what comes of it. The arguments are suites; by default both that palloc supports.
# The clone is of the last commit. None of these systems has GCC 16.
# shellcheck disable=SC2016,SC2317  # scripts are expanded where they run; check calls the tests

# shellcheck source=packaging/root.sh
. "$(dirname "$0")/root.sh"
# shellcheck source=tools/testing/lib/tap.sh
. "$TESTING/lib/tap.sh"

VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TOP/dkms.conf")
NEXT=$VERSION.1
DEBS=$WORK/install/packages

# The next release: callers that were built against this one cannot load with it.
build_packages() {
	local next=$WORK/install/next
	rm -rf "$next" "$DEBS"
	"$TOP/packaging/deb.sh" >/dev/null
	copy_sources "$TOP" "$next"
	sed -i "s/\([(\"]\)$VERSION\([)\"]\)/\1$NEXT\2/" "$next"/{palloc_main.c,dkms.conf,debian/changelog}
	sed -i 's/##_layout[0-9]*/&_next/' "$next/include/linux/palloc/heap.h"
	grep -q _next "$next/include/linux/palloc/heap.h"
	"$next/packaging/deb.sh" all >/dev/null
	mkdir "$DEBS"
	cp "$TOP"/out/palloc*_"$VERSION"_*.deb "$next"/out/*.deb "$DEBS"
}

# The demo as a caller outside the checkout: the template's build files, with its source.
add_demo() {
	inside "cp -r $1 demo
		rm demo/template.c
		sed -i s/template/wordcount/ demo/{Kbuild,dkms.conf}"
	as_root cp "$TOP/samples/wordcount/wordcount.c" "$ROOT/root/demo"
}

# callers_work RELEASE VERSION [SCRIPT]
callers_work() {
	boot_root "$1" '
		test ! -e /sys/module/palloc
		modprobe template count=123
		test "$(cat /sys/module/palloc/version)" = '"$2"'
		grep -x "live_objects 123" /sys/kernel/debug/palloc/heaps/template_note/stats
		'"${3:-}"'
		modprobe -r template
		test ! -e /sys/module/palloc

		modprobe wordcount
		sh /srv/demo.sh /usr/share/common-licenses/GPL-2
		modprobe -r wordcount'
}

no_trace_of_palloc() { assert_equal "$(inside 'find /lib/modules/ /usr/src -name "*palloc*"')" ''; }

clone_stages() {
	inside "git clone file:///srv/palloc.git
		make -C palloc -j$JOBS KDIR=$KDIR DESTDIR=/stage install
		test -f /stage/lib/modules/$OLD/updates/palloc.ko
		cp -r palloc/samples/template staged
		make -C staged KDIR=$KDIR INSTALL_MOD_PATH=/stage
		make -C palloc KDIR=$KDIR DESTDIR=/stage uninstall"
	assert_equal "$(inside 'find /stage -type f')" ''
	no_trace_of_palloc
	fails_with 'holds no kernel headers' inside 'make -C palloc KDIR=/nowhere uninstall'
}

clone_installs() {
	inside "make -C palloc KDIR=$KDIR install
		cp -r palloc/samples/template ."
	add_demo template
	# The checkout is out of the way, so only what was installed can be found.
	inside "mv palloc away
		for caller in template demo; do
			make -C \$caller KDIR=$KDIR
			install -m 644 \$caller/*.ko /lib/modules/$OLD/updates
		done
		depmod $OLD
		mv away palloc"
	callers_work "$OLD" "$VERSION"
}

clone_uninstalls() {
	inside "make -C palloc KDIR=$KDIR uninstall
		rm /lib/modules/$OLD/updates/{template,wordcount}.ko"
	no_trace_of_palloc
	fails_with 'not found' inside "modprobe -S $OLD --show-depends palloc"
	fails_with "$OLD/palloc/palloc.mk" inside "make -C template KDIR=$KDIR"
}

clone_by_dkms() {
	inside "rm -r palloc template demo
		git clone file:///srv/palloc.git
		dkms install ./palloc -k $OLD
		grep palloc_cache_destroy /lib/modules/$OLD/palloc/Module.symvers
		dkms remove palloc/$VERSION --all
		rm -r /usr/src/palloc-$VERSION"
	no_trace_of_palloc
}

package_installs() {
	inside "apt-get install -y /srv/palloc*_${VERSION}_*.deb
		test -f /usr/share/man/man1/palloctop.1.gz
		cp -r /usr/share/doc/palloc-dkms/examples/template ."
	add_demo template
	inside "dkms install ./template -k $OLD
		dkms install ./demo -k $OLD"
	callers_work "$OLD" "$VERSION" 'palloctop --once | grep " 123 .* template_note$"'
}

# An administrator declares the dependency of a caller whose dkms.conf lacks it.
override_declares_dependency() {
	local name
	inside 'sed -i /^BUILD_DEPENDS/d /usr/src/template-1.0/dkms.conf'
	for name in template "template-1.0-$OLD-x86_64"; do
		inside "echo 'BUILD_DEPENDS[0]=palloc' >/etc/dkms/$name.conf
			dkms uninstall palloc/$VERSION -k $OLD
			dkms install palloc/$VERSION -k $OLD >install.log
			rm /etc/dkms/$name.conf
			grep 'Rebuilding template/1.0' install.log
			dkms status template -k $OLD | grep installed"
	done
	inside 'cp template/dkms.conf /usr/src/template-1.0'
}

# unsupported_kernels_skipped SUITE. Their headers are edited copies. The autoinstaller of Debian 12
# fails for every module that excludes the kernel, so there only palloc's postinst is run.
unsupported_kernels_skipped() {
	local old=/lib/modules/6.0.0-1-amd64 no_glob=/lib/modules/6.1.0-0-noglob
	inside "trap 'rm -rf $old $no_glob' EXIT
		for dir in $old $no_glob; do mkdir \$dir; cp -aL $KDIR \$dir/build; done
		sed -i -E 's/(MAJOR) .*/\1 6/; s/(PATCHLEVEL) .*/\1 0/' \
			$old/build/include/generated/uapi/linux/version.h
		sed -i '/CONFIG_GLOB\b/d' $no_glob/build/{.config,include/{config/auto.conf,generated/autoconf.h}}
		echo autoinstall_all_kernels=yes >>/etc/dkms/framework.conf
		dpkg-reconfigure palloc-dkms
		[ $1 = $OLD_SUITE ] || /etc/kernel/header_postinst.d/dkms ${old##*/}"
	assert_equal "$(inside 'dkms status | grep ^palloc')" "palloc/$VERSION, $OLD, x86_64: installed"
}

# The callers' sources stay as they are, and only apt is run.
kernel_upgrade() {
	inside "apt-get install -y $1"
	assert_equal "$(releases | wc -l)" 2
	inside "for release in $(releases | xargs); do test -s /lib/modules/\$release/palloc/Module.symvers; done"
	callers_work "$(releases | tail -n 1)" "$VERSION"
}

palloc_upgrade() {
	local release
	# Debian 12's DKMS would leave kernels but the running and the newest until they boot.
	inside "echo autoinstall_all_kernels=yes >>/etc/dkms/framework.conf
		apt-get install -y /srv/palloc-dkms_${NEXT}_all.deb"
	for release in $(releases); do callers_work "$release" "$NEXT"; done
}

package_removal() {
	inside "dkms remove template/1.0 --all
		dkms remove wordcount/1.0 --all
		apt-get purge -y palloc-dkms palloctop"
	no_trace_of_palloc
}

test_suite() {
	local newer
	case $1 in
	"$OLD_SUITE") newer='linux-image-6.12-amd64 linux-headers-6.12-amd64' ;;
	"$NEW_SUITE") newer="-t $1-backports linux-image-amd64 linux-headers-amd64" ;;
	*) die "no suite is called '$1': choose $OLD_SUITE or $NEW_SUITE" ;;
	esac
	new_root "$1" git make dkms linux-image-amd64 linux-headers-amd64
	as_root cp -r "$DEBS"/. "$TOP/samples/wordcount/demo.sh" "$ROOT/srv"
	git clone -q --bare --no-hardlinks "$TOP" "$WORK/install/palloc.git"
	as_root mv "$WORK/install/palloc.git" "$ROOT/srv"
	inside 'chown -R root: /srv'
	OLD=$(releases)
	KDIR=/lib/modules/$OLD/build

	check "$1: a clone installs under DESTDIR, and touches nothing else" clone_stages
	check "$1: a clone installs, and callers build, load and work" clone_installs
	check "$1: a clone uninstalls" clone_uninstalls
	check "$1: a clone installs and is removed by DKMS" clone_by_dkms
	check "$1: the packages install, and callers build by DKMS, load and work" package_installs
	check "$1: a caller is rebuilt if /etc/dkms declares its dependency" override_declares_dependency
	check "$1: unsupported kernels are skipped" unsupported_kernels_skipped "$1"
	check "$1: a new kernel gets palloc and then its callers" kernel_upgrade "$newer"
	check "$1: a new palloc has its callers rebuilt for each kernel" palloc_upgrade
	check "$1: the packages are removed" package_removal
	remove_root
}

need git xz-utils qemu-system-x86
build_packages
(($#)) || set -- "$OLD_SUITE" "$NEW_SUITE"
for suite; do test_suite "$suite"; done
finish_tests
