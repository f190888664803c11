// SPDX-License-Identifier: GPL-2.0
/*
 * A module to copy when you start a caller of palloc. While it is loaded it holds a list of
 * notes: their fixed-size part comes from a cache, and their text from a partition.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/list.h>
#include <linux/module.h>
#include <linux/palloc.h>

static unsigned int count = 100;
module_param(count, uint, 0444);
MODULE_PARM_DESC(count, "How many notes to hold");

struct template_note {
	struct list_head link;
	char *text;
};

static struct palloc_cache *note_cache;
static struct palloc_partition *text_partition;
static LIST_HEAD(notes);

static int add_note(const char *text)
{
	struct template_note *note = palloc_cache_alloc(note_cache, GFP_KERNEL);

	if (!note)
		return -ENOMEM;
	note->text = palloc_strdup(text_partition, text, GFP_KERNEL);
	if (!note->text) {
		palloc_cache_free(note_cache, note);
		return -ENOMEM;
	}
	list_add_tail(&note->link, &notes);
	return 0;
}

/* This also undoes a start that failed halfway, since the destroy calls accept NULL. */
static void release_all(void)
{
	struct template_note *note, *next;

	list_for_each_entry_safe(note, next, &notes, link) {
		palloc_free(note->text);
		palloc_cache_free(note_cache, note);
	}
	palloc_partition_destroy(text_partition);
	palloc_cache_destroy(note_cache);
}

static int __init template_init(void)
{
	note_cache = PALLOC_CACHE(template_note, 0);
	text_partition = palloc_partition_create("template_text", NULL, 0);
	if (!note_cache || !text_partition)
		goto fail;

	for (unsigned int i = 0; i < count; i++) {
		if (add_note("Replace this module's notes with your own objects."))
			goto fail;
		cond_resched();
	}
	pr_info("holding %u notes\n", count);
	return 0;

fail:
	release_all();
	return -ENOMEM;
}
module_init(template_init);

static void __exit template_exit(void)
{
	release_all();
}
module_exit(template_exit);

MODULE_DESCRIPTION("Template for a caller of palloc");
MODULE_LICENSE("GPL");
