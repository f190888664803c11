// SPDX-License-Identifier: GPL-2.0
/*
 * Work for the real modules, inside the guest. A seed decides every choice, so runs repeat.
 *
 *   work files DIR SEED STEPS	change a set of files at random, checking each against a copy in
 *				memory
 *   work connect COUNT		make that many TCP connections to itself, over loopback
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

constexpr int NR_FILES = 32;
constexpr size_t SIZE_LIMIT = 128 << 10;
constexpr size_t WRITE_LIMIT = 12 << 10;

/* What a file has to hold. Bytes beyond its size are zero. */
struct file {
	char name[32];
	size_t size;
	char data[SIZE_LIMIT];
};

enum action { WRITE, APPEND, TRUNCATE, PUNCH, RESERVE, SYNC, RENAME, UNLINK, NR_ACTIONS };

static struct file files[NR_FILES];

#define CALL(call) ({				\
	auto result = (call);			\
	if (result < 0)				\
		err(EXIT_FAILURE, "%s", #call);	\
	result;					\
})

static size_t below(size_t limit)
{
	return (size_t)random() % limit;
}

static void new_name(struct file *file)
{
	static unsigned int serial;

	CALL(snprintf(file->name, sizeof(file->name), "a-long-file-name-%u", serial++));
}

static void verify(const struct file *file, int fd)
{
	static char found[SIZE_LIMIT + 1];

	if ((size_t)CALL(pread(fd, found, sizeof(found), 0)) != file->size ||
	    memcmp(found, file->data, file->size) != 0)
		errx(EXIT_FAILURE, "%s does not hold what was written", file->name);
}

static void write_at(struct file *file, int fd, size_t start, size_t length)
{
	if (start + length > SIZE_LIMIT)
		return;
	memset(file->data + start, (int)below(256), length);
	if ((size_t)CALL(pwrite(fd, file->data + start, length, (off_t)start)) != length)
		errx(EXIT_FAILURE, "a short write to %s", file->name);
	if (start + length > file->size)
		file->size = start + length;
}

static void resize(struct file *file, size_t size)
{
	memset(file->data + size, 0, SIZE_LIMIT - size);
	file->size = size;
}

/* False if the file system cannot do this. */
static bool allocate(int fd, int mode, size_t start, size_t length)
{
	if (fallocate(fd, mode | FALLOC_FL_KEEP_SIZE, (off_t)start, (off_t)length) == 0)
		return true;
	if (errno != EOPNOTSUPP)
		err(EXIT_FAILURE, "fallocate");
	return false;
}

/*
 * FAT releases reserved clusters when it evicts the inode, and a lookup at that moment finds the
 * old chain. That corrupts the file system, with the stock module too.
 */
static bool can_reserve(int fd)
{
	struct statfs fs;

	CALL(fstatfs(fd, &fs));
	return fs.f_type != MSDOS_SUPER_MAGIC;
}

static void change(struct file *file)
{
	size_t start = below(SIZE_LIMIT - WRITE_LIMIT), length = 1 + below(WRITE_LIMIT);
	int fd = CALL(open(file->name, O_RDWR | O_CREAT, 0600));
	char old_name[sizeof(file->name)];

	switch ((enum action)below(NR_ACTIONS)) {
	case WRITE:
		write_at(file, fd, start, length);
		break;
	case APPEND:
		write_at(file, fd, file->size, length);
		break;
	case TRUNCATE:
		CALL(ftruncate(fd, (off_t)start));
		resize(file, start);
		break;
	case PUNCH:
		if (allocate(fd, FALLOC_FL_PUNCH_HOLE, start, length))
			memset(file->data + start, 0, length);
		break;
	case RESERVE:
		if (can_reserve(fd))
			allocate(fd, 0, start, length);
		break;
	case SYNC:
		CALL(fsync(fd));
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
		verify(file, fd);
		break;
	case RENAME:
		memcpy(old_name, file->name, sizeof(old_name));
		new_name(file);
		CALL(rename(old_name, file->name));
		break;
	default:
		verify(file, fd);
		CALL(unlink(file->name));
		resize(file, 0);
	}
	CALL(close(fd));
}

static void change_files(const char *dir, unsigned int seed, long steps)
{
	CALL(mkdir(dir, 0700));
	CALL(chdir(dir));
	srandom(seed);
	for (int i = 0; i < NR_FILES; i++)
		new_name(&files[i]);
	while (steps--)
		change(&files[below(NR_FILES)]);
	for (int i = 0; i < NR_FILES; i++) {
		int fd = CALL(open(files[i].name, O_RDONLY | O_CREAT, 0600));

		verify(&files[i], fd);
		CALL(close(fd));
	}
}

static void connect_to_self(long count)
{
	struct sockaddr_in self = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = CALL(socket(AF_INET, SOCK_STREAM, 0));
	socklen_t size = sizeof(self);

	CALL(bind(listener, (struct sockaddr *)&self, size));
	CALL(getsockname(listener, (struct sockaddr *)&self, &size));
	CALL(listen(listener, 1));
	while (count--) {
		int client = CALL(socket(AF_INET, SOCK_STREAM, 0)), server;
		long received = -1;

		CALL(connect(client, (struct sockaddr *)&self, size));
		server = CALL(accept(listener, nullptr, nullptr));
		CALL(write(client, &count, sizeof(count)));
		CALL(read(server, &received, sizeof(received)));
		if (received != count)
			errx(EXIT_FAILURE, "sent %ld, but received %ld", count, received);
		CALL(close(client));
		CALL(close(server));
	}
}

static long number(const char *text)
{
	char *rest;
	long value = strtol(text, &rest, 10);

	if (rest == text || *rest || value < 0)
		errx(EXIT_FAILURE, "'%s' is not a count", text);
	return value;
}

int main(int argc, char **argv)
{
	if (argc == 5 && strcmp(argv[1], "files") == 0)
		change_files(argv[2], (unsigned int)number(argv[3]), number(argv[4]));
	else if (argc == 3 && strcmp(argv[1], "connect") == 0)
		connect_to_self(number(argv[2]));
	else
		errx(EXIT_FAILURE, "usage: work files DIR SEED STEPS | work connect COUNT");
	return EXIT_SUCCESS;
}
