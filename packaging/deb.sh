#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Builds the Debian packages from a copy of the checkout, checks them with lintian, and leaves
# them in out/. With the argument "all" it builds only palloc-dkms, which needs no compiler.

# shellcheck source=tools/testing/lib/build.sh
. "$(dirname "$0")/../tools/testing/lib/build.sh"

check_versions() {
	local module dkms package
	module=$(sed -n 's/^MODULE_VERSION("\(.*\)");/\1/p' palloc_main.c)
	dkms=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
	package=$(dpkg-parsechangelog -S Version)
	[[ $dkms == "$module" && $package == "$module" ]] ||
		die "versions differ: palloc_main.c $module, dkms.conf $dkms, debian/changelog $package"
}

need build-essential fakeroot debhelper dh-dkms libncurses-dev pkgconf lintian
cd "$TOP"
check_versions

TMP=$(mktemp -d)
trap 'rm -rf "$TMP"' EXIT
copy_sources "$TOP" "$TMP/palloc"
cd "$TMP/palloc"
step "Building the packages"
MAKEFLAGS='' quietly "$CACHE/logs/deb.log" dpkg-buildpackage --no-sign --build="${1:-binary}"
step "Checking them with lintian"
lintian --allow-root --display-info --pedantic --fail-on error,warning,info,pedantic "$TMP"/*.changes

mkdir -p "$TOP/out"
for package in "$TMP"/*.deb; do
	cp "$package" "$TOP/out"
	echo "out/${package##*/}"
done
