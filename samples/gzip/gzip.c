// SPDX-License-Identifier: GPL-2.0
/*
 * Compresses each write to /dev/gzip into a gzip file. Seek to the end for the length of the
 * result, and map the device to read it. A mapping keeps the result that it was made for.
 *
 * A request's copy of its input lives in an arena, so one call frees it, however the request ends.
 * The compressor takes long to set up, and comes from a pool. The result is a direct buffer.
 */
#include <linux/crc32.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/palloc.h>
#include <linux/sizes.h>
#include <linux/uio.h>
#include <linux/zlib.h>

#define REQUEST_MAX	SZ_16M
#define PIECE_MAX	SZ_2K
#define MEMORY_LEVEL	8

/* Its magic number, "deflate", no flags, no time, and "Unix". */
static const u8 gzip_header[] = { 0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3 };

struct gzip_trailer {
	__le32 crc, length;
};

struct piece {
	struct list_head list;
	size_t length;
	u8 *bytes;
};

struct client {
	struct mutex arena_lock;	/* held for a request, which may fault */
	struct palloc_arena arena;
	spinlock_t result_lock;		/* for the rest; mmap cannot wait for a fault */
	struct palloc_buffer *result;
	size_t length;
};

static struct palloc_partition *requests;
static struct palloc_pool *compressors;

/* A compressor is a stream with a workspace of a quarter of a megabyte. */
static int compressor_init(void *obj, gfp_t gfp, void *data)
{
	z_stream *stream = obj;

	*stream = (z_stream){
		.workspace = kvzalloc(zlib_deflate_workspacesize(-MAX_WBITS, MEMORY_LEVEL), gfp),
	};
	if (stream->workspace && zlib_deflateInit2(stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
						   -MAX_WBITS, MEMORY_LEVEL,
						   Z_DEFAULT_STRATEGY) == Z_OK)
		return 0;
	kvfree(stream->workspace);
	return -ENOMEM;
}

static void compressor_fini(void *obj, void *data)
{
	z_stream *stream = obj;

	zlib_deflateEnd(stream);
	kvfree(stream->workspace);
}

static int gather(struct palloc_arena *arena, struct iov_iter *from, struct list_head *pieces)
{
	while (iov_iter_count(from)) {
		size_t length = min_t(size_t, iov_iter_count(from), PIECE_MAX);
		struct piece *piece = palloc_arena_alloc(arena, sizeof(*piece), GFP_KERNEL);
		u8 *bytes = palloc_arena_alloc(arena, length, GFP_KERNEL);

		if (!piece || !bytes)
			return -ENOMEM;
		if (!copy_from_iter_full(bytes, length, from))
			return -EFAULT;
		*piece = (struct piece){ .length = length, .bytes = bytes };
		list_add_tail(&piece->list, pieces);
	}
	return 0;
}

/* Returns the length of the file in @result. */
static ssize_t deflate_into(struct palloc_buffer *result, z_stream *stream,
			    struct list_head *pieces)
{
	u8 *start = palloc_buffer_addr(result);
	struct gzip_trailer trailer;
	struct piece *piece;
	u32 crc = ~0;

	memcpy(start, gzip_header, sizeof(gzip_header));
	zlib_deflateReset(stream);
	stream->next_out = start + sizeof(gzip_header);
	stream->avail_out = palloc_buffer_size(result) - sizeof(gzip_header) - sizeof(trailer);
	list_for_each_entry(piece, pieces, list) {
		crc = crc32_le(crc, piece->bytes, piece->length);
		stream->next_in = piece->bytes;
		stream->avail_in = piece->length;
		if (zlib_deflate(stream, Z_NO_FLUSH) != Z_OK || stream->avail_in)
			return -EIO;
		cond_resched();
	}
	if (zlib_deflate(stream, Z_FINISH) != Z_STREAM_END)
		return -EIO;
	trailer = (struct gzip_trailer){ cpu_to_le32(~crc), cpu_to_le32(stream->total_in) };
	memcpy(stream->next_out, &trailer, sizeof(trailer));
	return stream->next_out + sizeof(trailer) - start;
}

static int compress(struct client *client, struct list_head *pieces, size_t count)
{
	size_t worst_case = count + count / 8 + 64;
	struct palloc_buffer *result = palloc_buffer_alloc(requests, worst_case, GFP_KERNEL);
	z_stream *stream = palloc_pool_get(compressors, GFP_KERNEL);
	ssize_t length = result && stream ? deflate_into(result, stream, pieces) : -ENOMEM;

	if (length > 0) {
		spin_lock(&client->result_lock);
		swap(client->result, result);
		WRITE_ONCE(client->length, length);
		spin_unlock(&client->result_lock);
	}
	palloc_pool_put(compressors, stream);
	palloc_buffer_put(result);
	return length > 0 ? 0 : length;
}

static ssize_t gzip_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct client *client = iocb->ki_filp->private_data;
	size_t count = iov_iter_count(from);
	LIST_HEAD(pieces);
	int err;

	if (count > REQUEST_MAX)
		return -EMSGSIZE;
	mutex_lock(&client->arena_lock);
	err = gather(&client->arena, from, &pieces) ?: compress(client, &pieces, count);
	palloc_arena_reset(&client->arena);
	mutex_unlock(&client->arena_lock);
	return err ? err : (ssize_t)count;
}

static loff_t gzip_llseek(struct file *file, loff_t offset, int whence)
{
	struct client *client = file->private_data;

	return fixed_size_llseek(file, offset, whence, READ_ONCE(client->length));
}

static int gzip_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct client *client = file->private_data;
	struct palloc_buffer *result;
	int err;

	spin_lock(&client->result_lock);
	result = client->result;
	if (result)
		palloc_buffer_get(result);
	spin_unlock(&client->result_lock);

	err = result ? palloc_buffer_mmap(result, vma) : -ENODATA;
	palloc_buffer_put(result);
	return err;
}

static int gzip_open(struct inode *inode, struct file *file)
{
	struct client *client = palloc_new(requests, struct client, GFP_KERNEL);

	if (!client)
		return -ENOMEM;
	mutex_init(&client->arena_lock);
	palloc_arena_init(&client->arena, requests);
	spin_lock_init(&client->result_lock);
	file->private_data = client;
	return 0;
}

static int gzip_release(struct inode *inode, struct file *file)
{
	struct client *client = file->private_data;

	palloc_buffer_put(client->result);
	palloc_arena_release(&client->arena);
	palloc_free(client);
	return 0;
}

static const struct file_operations gzip_fops = {
	.owner = THIS_MODULE,
	.open = gzip_open,
	.write_iter = gzip_write,
	.llseek = gzip_llseek,
	.mmap = gzip_mmap,
	.release = gzip_release,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &gzip_fops,
};

static void destroy_heaps(void)
{
	palloc_pool_destroy(compressors);
	palloc_partition_destroy(requests);
}

static int __init gzip_init(void)
{
	struct palloc_pool_args args = { .init = compressor_init, .fini = compressor_fini };
	int err;

	requests = palloc_partition_create("gzip_requests", NULL, 0);
	compressors = palloc_pool_create("gzip_compressors", sizeof(z_stream), &args, 0);
	err = requests && compressors ? misc_register(&device) : -ENOMEM;
	if (err)
		destroy_heaps();
	return err;
}

static void __exit gzip_exit(void)
{
	misc_deregister(&device);
	destroy_heaps();
}

module_init(gzip_init);
module_exit(gzip_exit);

MODULE_DESCRIPTION("Compresses requests, with a palloc arena, pool and direct buffer");
MODULE_LICENSE("GPL");
