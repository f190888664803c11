// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the words of whatever is written to /dev/wordcount. Reading it gives a line "count word"
 * for each. A word is a run of bytes between ASCII white space or NULs. Tree nodes, which all have
 * one size, come from a cache; their strings come from a partition.
 */
#include <linux/ctype.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/palloc.h>
#include <linux/rbtree.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

struct word {
	struct rb_node node;
	struct list_head list;	/* in order of arrival, for readers */
	unsigned long count;
	char *text;
};

/* A word may span many writes. */
struct writer {
	char *text;
	size_t length;
};

static struct palloc_cache *nodes;
static struct palloc_partition *strings;

static DEFINE_MUTEX(lock);	/* for these two, and each writer */
static struct rb_root tree;
static LIST_HEAD(words);

static int compare(const void *text, const struct rb_node *node)
{
	return strcmp(text, rb_entry(node, struct word, node)->text);
}

static bool precedes(struct rb_node *a, const struct rb_node *b)
{
	return compare(rb_entry(a, struct word, node)->text, b) < 0;
}

static int count_word(const char *text)
{
	struct word *word = rb_entry_safe(rb_find(text, &tree, compare), struct word, node);

	if (!word) {
		word = palloc_cache_zalloc(nodes, GFP_KERNEL);
		if (!word)
			return -ENOMEM;
		word->text = palloc_strdup(strings, text, GFP_KERNEL);
		if (!word->text) {
			palloc_cache_free(nodes, word);
			return -ENOMEM;
		}
		rb_add(&word->node, &tree, precedes);
		list_add_tail(&word->list, &words);
	}
	word->count++;
	return 0;
}

static int end_word(struct writer *w)
{
	int err;

	if (!w->length)
		return 0;
	w->text[w->length] = '\0';
	err = count_word(w->text);
	if (!err)
		w->length = 0;
	return err;
}

static int take_byte(struct writer *w, char c)
{
	char *longer;

	if (!c || (isascii(c) && isspace(c)))
		return end_word(w);
	if (w->length + 2 > palloc_size(w->text)) {
		longer = palloc_realloc(strings, w->text, 2 * w->length + 16, GFP_KERNEL);
		if (!longer)
			return -ENOMEM;
		w->text = longer;
	}
	w->text[w->length++] = c;
	return 0;
}

static struct writer *writer_of(struct file *file)
{
	return ((struct seq_file *)file->private_data)->private;
}

static ssize_t wordcount_write(struct file *file, const char __user *from, size_t count,
			       loff_t *pos)
{
	size_t done = 0;
	char bytes[256];
	int err = 0;

	count = min(count, sizeof(bytes));
	if (copy_from_user(bytes, from, count))
		return -EFAULT;
	mutex_lock(&lock);
	for (; done < count; done++) {
		err = take_byte(writer_of(file), bytes[done]);
		if (err)
			break;
	}
	mutex_unlock(&lock);
	return done ?: err;
}

static void *words_start(struct seq_file *m, loff_t *pos)
{
	mutex_lock(&lock);
	return seq_list_start(&words, *pos);
}

static void *words_next(struct seq_file *m, void *item, loff_t *pos)
{
	return seq_list_next(item, &words, pos);
}

static void words_stop(struct seq_file *m, void *item)
{
	mutex_unlock(&lock);
}

static int words_show(struct seq_file *m, void *item)
{
	struct word *word = list_entry(item, struct word, list);

	seq_printf(m, "%lu ", word->count);
	seq_puts(m, word->text);
	seq_putc(m, '\n');
	return 0;
}

static const struct seq_operations words_ops = {
	.start = words_start,
	.next = words_next,
	.stop = words_stop,
	.show = words_show,
};

static int wordcount_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return seq_open_private(file, &words_ops, sizeof(struct writer));
}

static int wordcount_release(struct inode *inode, struct file *file)
{
	mutex_lock(&lock);
	if (end_word(writer_of(file)))
		pr_err("wordcount: no memory for the last word\n");
	mutex_unlock(&lock);
	palloc_free(writer_of(file)->text);
	return seq_release_private(inode, file);
}

static const struct file_operations wordcount_fops = {
	.owner = THIS_MODULE,
	.open = wordcount_open,
	.read = seq_read,
	.write = wordcount_write,
	.release = wordcount_release,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &wordcount_fops,
};

/* Frees a, b and a again: SLUB sees a double free only if nothing comes between. */
static int commit_double_free(const char *value, const struct kernel_param *param)
{
	struct word *a, *b;

	if (!nodes)
		return -EAGAIN;
	a = palloc_cache_alloc(nodes, GFP_KERNEL);
	b = palloc_cache_alloc(nodes, GFP_KERNEL);
	palloc_cache_free(nodes, a);
	palloc_cache_free(nodes, b);
	palloc_cache_free(nodes, a);
	return 0;
}

module_param_call(double_free, commit_double_free, NULL, NULL, 0200);
MODULE_PARM_DESC(double_free, "Write anything to see palloc refuse a double free");

static void destroy_heaps(void)
{
	struct palloc_cache *cache = nodes;

	/* The parameter's file outlives the exit function. */
	kernel_param_lock(THIS_MODULE);
	nodes = NULL;
	kernel_param_unlock(THIS_MODULE);
	palloc_cache_destroy(cache);
	palloc_partition_destroy(strings);
}

static int __init wordcount_init(void)
{
	struct palloc_partition_args args = { .limit = SZ_256M };
	int err;

	nodes = PALLOC_CACHE(word, 0);
	strings = palloc_partition_create("word_strings", &args, 0);
	err = nodes && strings ? misc_register(&device) : -ENOMEM;
	if (err)
		destroy_heaps();
	return err;
}

static void __exit wordcount_exit(void)
{
	struct word *word, *next;

	misc_deregister(&device);
	list_for_each_entry_safe(word, next, &words, list) {
		palloc_free(word->text);
		palloc_cache_free(nodes, word);
	}
	destroy_heaps();
}

module_init(wordcount_init);
module_exit(wordcount_exit);

MODULE_DESCRIPTION("Counts words, with a palloc cache and a partition");
MODULE_LICENSE("GPL");
