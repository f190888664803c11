# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# In the guest: ext4 and jbd2, of which the arguments name those that were rebuilt.

# shellcheck source=tools/testing/compat/modules/guest/files.sh
. /files.sh

load_crc32c
load ext4
assert_equal "$(list_rebuilt_modules)" "$*"
/usr/bin/mke2fs -q -t ext4 -b 1024 -E lazy_itable_init=0 $DISK
run_measured exercise -t ext4 -o data=journal
# Leave blocks in the journal.
cp /tree.md5 /mnt

for module; do
	case $module in
	ext4)
		assert_served ext4 extent_status ext4_allocation_context ext4_prealloc_space ext4_free_data \
			ext4_system_zone ext4_groupinfo_1k
		assert_listed ext4_inode_cache ext4 slub account
		assert_min_live 100 extent_status
		;;
	jbd2)
		assert_served jbd2 jbd2_journal_head jbd2_journal_handle jbd2_transaction_s \
			jbd2_revoke_table_s
		assert_min_live 10 jbd2_journal_head
		;;
	esac
done
# This handle is jbd2's, but only ext4 allocates from it.
case $* in
'ext4 jbd2') assert_served jbd2 jbd2_inode ;;
jbd2) assert_equal "$(read_stat jbd2_inode peak_resident_bytes)" 0 ;;
ext4) [ ! -e "$PALLOC/heaps/jbd2_inode" ] ;;
esac

umount /mnt
e2fsck -fn $DISK
unload_all
