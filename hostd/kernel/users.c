// The names of users, from /etc/passwd or else from getent, which also asks LDAP and its kin.
#include "hostd/kernel/users.h"

#include <pwd.h>

#include "base/child.h"
#include "base/clock.h"

// The agent answers nothing meanwhile, so a directory server that hangs is given up.
#define GETENT_TIME (500 * MILLISECOND)

struct user {
	uid_t uid;
	char *name;
};

// A list of processes asks for the same few users again and again.
static struct {
	struct user *items;
	size_t count;
	bool getent_hangs;
} known;

static char *find_in_file(uid_t uid)
{
	cleanup_fclose FILE *file = fopen("/etc/passwd", "re");
	if (!file)
		return NULL;
	for (const struct passwd *user = fgetpwent(file); user; user = fgetpwent(file))
		if (user->pw_uid == uid)
			return xstrdup(user->pw_name);
	return NULL;
}

static char *ask_getent(uid_t uid)
{
	if (known.getent_hangs)
		return NULL;
	cleanup_free char *command = xasprintf("exec getent passwd %u", uid);
	struct child child = { 0 };
	cleanup_error struct error *err = child_start(&child, command);
	if (err)
		return NULL;
	int64_t deadline = clock_now() + GETENT_TIME;
	int status = child_finish(&child, deadline);
	known.getent_hangs = status != 0 && clock_now() >= deadline;
	const char *entry = buffer_text(&child.output);
	char *name = status == 0 ? xstrndup(entry, strcspn(entry, ":\n")) : NULL;
	child_clear(&child);
	return name;
}

char *users_name(uid_t uid)
{
	array_each(user, known.items, known.count)
		if (user->uid == uid)
			return xstrdup(user->name);
	char *name = find_in_file(uid);
	if (!name)
		name = ask_getent(uid);
	if (!name)
		name = xasprintf("%u", uid);
	array_push(known.items, known.count, { uid, name });
	return xstrdup(name);
}
