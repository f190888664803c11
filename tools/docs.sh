#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make docs: the manual as HTML in out/docs, with the kernel's own kernel-doc extension.

# shellcheck source=tools/testing/lib/kernels.sh
. "$(dirname "$0")/testing/lib/kernels.sh"

need python3-sphinx
kernel_source newest
step "Building the manual"
log=$CACHE/logs/docs.log
srctree=$KSRC PYTHONPATH=$KSRC/Documentation/sphinx quietly "$log" /usr/bin/sphinx-build -q -E -W \
	--keep-going -C -D project=palloc -D extensions=kerneldoc -D kerneldoc_srctree="$TOP" \
	-D primary_domain=c -D c_id_attributes=__user -D highlight_language=none \
	"$TOP/Documentation" "$TOP/out/docs"
# kernel-doc's own warnings do not reach Sphinx.
! grep . "$log" || die "the manual built with warnings"
step "Open $TOP/out/docs/index.html"
