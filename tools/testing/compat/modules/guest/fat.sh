# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# In the guest: fat and vfat, of which the arguments name those that were rebuilt.

# shellcheck source=tools/testing/compat/modules/guest/files.sh
. /files.sh

load nls_cp437
load nls_ascii
load vfat
assert_equal "$(list_rebuilt_modules)" "$*"
/usr/bin/mkfs.vfat -F 32 -s 1 $DISK
run_measured exercise -t vfat
if [ $# != 0 ]; then
	assert_served fat fat_cache
	assert_min_live 10 fat_cache
	assert_listed fat_inode_cache fat slub account
fi
umount /mnt
fsck.vfat -n $DISK
unload_all
