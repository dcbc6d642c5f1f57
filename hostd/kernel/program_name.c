// The name by which a process's program was started. A program can change its argv[0] and its
// threads' names, but the kernel also leaves the path that it has executed on the stack.
#include "hostd/kernel/program_name.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "hostd/kernel/exec_lock.h"
#include "hostd/kernel/memory.h"

static bool read_executed_path(pid_t pid, char ret[PATH_MAX])
{
	cleanup_free char *path = xasprintf("/proc/%d/auxv", pid);
	cleanup_close int fd = exec_lock_open(pid, path, O_RDONLY | O_CLOEXEC);
	Elf64_auxv_t entries[128] = { 0 };
	if (read(fd, entries, sizeof(entries)) <= 0)
		return false;
	array_each(entry, entries, LENGTH(entries))
		if (entry->a_type == AT_EXECFN)
			return memory_read(pid, entry->a_un.a_val, ret, PATH_MAX - 1);
	return false;
}

bool program_name_of_link(pid_t pid, char **path, char **name)
{
	char executed[PATH_MAX] = "";
	char file[PATH_MAX] = "";
	cleanup_free char *exe = xasprintf("/proc/%d/exe", pid);
	if (!read_executed_path(pid, executed) || readlink(exe, file, sizeof(file) - 1) < 0 ||
	    !strcmp(path_base(executed), path_base(file)))
		return false;
	// For a script, that path is the script's.
	cleanup_free char *link =
		xasprintf("/proc/%d/%s/%s", pid, *executed == '/' ? "root" : "cwd", executed);
	struct stat of_link, of_file;
	if (lstat(link, &of_link) || !S_ISLNK(of_link.st_mode))
		return false;
	if (!stat(link, &of_link) && !stat(exe, &of_file) && of_link.st_ino != of_file.st_ino)
		return false;
	*path = xstrdup(file);
	*name = xstrdup(path_base(executed));
	return true;
}
