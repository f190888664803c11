// SPDX-License-Identifier: GPL-2.0
/*
 * Four partitions, arranged as the Blink rendering engine arranges its own: layout objects, buffers
 * whose length the input decides, array buffers whose bytes it decides too, and everything else. An
 * overflow or a stale pointer in one of them cannot reach the objects of another.
 *
 * Each open of /dev/blink is a document, and each write adds a paragraph to it. Reading gives a
 * line "top height text" for each paragraph, as laid out in 80 columns.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/palloc.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>

#define COLUMNS	80

struct layout_box {
	size_t top, height;
};

struct text_node {
	struct list_head list;
	struct layout_box *box;
	char *text;
	char (*canvas)[COLUMNS];	/* a row for each line of the box */
};

struct document {
	struct mutex lock;	/* for the rest */
	struct list_head nodes;
	size_t height;
};

static struct palloc_partition *layout, *buffer, *array_buffer, *fast_malloc;

PALLOC_BIND(layout_box, struct layout_box, layout)
PALLOC_BIND(text_node, struct text_node, fast_malloc)
PALLOC_BIND(document, struct document, fast_malloc)

static void drop_node(struct text_node *node)
{
	layout_box_delete(node->box);
	palloc_free(node->canvas);
	palloc_free(node->text);
	text_node_delete(node);
}

static struct text_node *make_node(const char __user *from, size_t length)
{
	struct text_node *node = text_node_new(GFP_KERNEL);
	size_t height = DIV_ROUND_UP(length, COLUMNS);
	int err = -ENOMEM;

	if (!node)
		return ERR_PTR(err);
	node->box = layout_box_new(GFP_KERNEL);
	node->text = palloc_new_array(buffer, char, length + 1, GFP_KERNEL);
	node->canvas = palloc_calloc(array_buffer, height, COLUMNS, GFP_KERNEL);
	if (node->box && node->text && node->canvas)
		err = palloc_copy_from_user(node->text, from, length) ? -EFAULT : 0;
	if (err) {
		drop_node(node);
		return ERR_PTR(err);
	}
	node->box->height = height;
	memcpy(node->canvas, node->text, length);
	return node;
}

static ssize_t blink_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	struct document *doc = ((struct seq_file *)file->private_data)->private;
	struct text_node *node;

	if (!count || count > SZ_64K)
		return count ? -EMSGSIZE : 0;
	node = make_node(from, count);
	if (IS_ERR(node))
		return PTR_ERR(node);

	mutex_lock(&doc->lock);
	node->box->top = doc->height;
	doc->height += node->box->height;
	list_add_tail(&node->list, &doc->nodes);
	mutex_unlock(&doc->lock);
	return count;
}

static int blink_show(struct seq_file *m, void *unused)
{
	struct document *doc = m->private;
	struct text_node *node;

	mutex_lock(&doc->lock);
	list_for_each_entry(node, &doc->nodes, list)
		seq_printf(m, "%zu %zu %s\n", node->box->top, node->box->height, node->text);
	mutex_unlock(&doc->lock);
	return 0;
}

static int blink_open(struct inode *inode, struct file *file)
{
	struct document *doc = document_new(GFP_KERNEL);
	int err;

	if (!doc)
		return -ENOMEM;
	mutex_init(&doc->lock);
	INIT_LIST_HEAD(&doc->nodes);
	file->private_data = NULL;
	err = single_open(file, blink_show, doc);
	if (err)
		document_delete(doc);
	return err;
}

static int blink_release(struct inode *inode, struct file *file)
{
	struct document *doc = ((struct seq_file *)file->private_data)->private;
	struct text_node *node, *next;

	list_for_each_entry_safe(node, next, &doc->nodes, list)
		drop_node(node);
	document_delete(doc);
	return single_release(inode, file);
}

static const struct file_operations blink_fops = {
	.owner = THIS_MODULE,
	.open = blink_open,
	.read = seq_read,
	.write = blink_write,
	.release = blink_release,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &blink_fops,
};

static bool confuse;
module_param(confuse, bool, 0);
MODULE_PARM_DESC(confuse, "Mistake a text node for a layout box once, to see the free refused");

static void confuse_types(void)
{
	struct text_node *node = text_node_new(GFP_KERNEL);

	layout_box_delete((struct layout_box *)node);
	text_node_delete(node);
}

static void destroy_heaps(void)
{
	palloc_partition_destroy(layout);
	palloc_partition_destroy(buffer);
	palloc_partition_destroy(array_buffer);
	palloc_partition_destroy(fast_malloc);
}

static int __init blink_init(void)
{
	struct palloc_partition_args capped = { .limit = SZ_16M };
	int err = -ENOMEM;

	/* Layout objects are the ones most often used after their free. */
	layout = palloc_partition_create("blink_layout", NULL, PALLOC_SEALED);
	buffer = palloc_partition_create("blink_buffer", &capped, 0);
	array_buffer = palloc_partition_create("blink_array_buffer", &capped, 0);
	fast_malloc = palloc_partition_create("blink_fast_malloc", NULL, 0);
	if (layout && buffer && array_buffer && fast_malloc)
		err = misc_register(&device);
	if (err)
		destroy_heaps();
	else if (confuse)
		confuse_types();
	return err;
}

static void __exit blink_exit(void)
{
	misc_deregister(&device);
	destroy_heaps();
}

module_init(blink_init);
module_exit(blink_exit);

MODULE_DESCRIPTION("Lays out text, with types that are bound to four palloc partitions");
MODULE_LICENSE("GPL");
