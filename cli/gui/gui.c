// Opens the page: starts its server, prints its URL and starts a browser.
#include "cli/gui/gui.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "cli/gui/place.h"
#include "cli/gui/server.h"
#include "cli/shell/shell.h"

static void free_handle(uv_handle_t *handle)
{
	free(handle);
}

static void on_ended(uv_process_t *process, int64_t status, int signal)
{
	(void)status;
	(void)signal;
	uv_close((uv_handle_t *)process, free_handle);
}

// The first of these variables that exists decides. So an empty BROWSER switches the browser off.
static bool has_browser(void)
{
	static const char *const names[] = { "BROWSER", "DISPLAY", "WAYLAND_DISPLAY" };
	array_each(name, names, LENGTH(names)) {
		const char *value = getenv(*name);
		if (value)
			return *value != '\0';
	}
	return false;
}

// Anybody can read a command line, so the browser is given a private file that has the token.
static struct error *start_browser(struct shell *shell, const char *url)
{
	if (!has_browser())
		return NULL;
	cleanup_free char *folder = file_state_folder();
	cleanup_free char *path = xasprintf("%s/page-XXXXXX.html", folder);
	TRY(file_make_folders(folder));
	cleanup_close int fd = mkostemps(path, strlen(".html"), O_CLOEXEC);
	if (fd < 0 ||
	    dprintf(fd, "<!doctype html>\n<meta http-equiv=\"refresh\" content=\"0;url=%s\">\n",
		    url) < 0)
		return error_os(errno, "cannot write %s", path);
	strings_add(&shell->gui->redirect_files, path);

	char *argv[] = { "/bin/sh", "-c", "${BROWSER:-xdg-open} \"$0\" &", path, NULL };
	uv_process_t *process = NEW(uv_process_t, 0);
	uv_process_options_t options = {
		.file = argv[0], .args = argv, .flags = UV_PROCESS_DETACHED, .exit_cb = on_ended
	};
	int code = uv_spawn(&shell->loop.uv, process, &options);
	if (code) {
		uv_close((uv_handle_t *)process, free_handle);
		return error_os(-code, "cannot start a browser");
	}
	return NULL;
}

struct error *gui_open(struct invocation *call, const struct profile *profile)
{
	struct gui *gui = call->shell->gui;
	const struct operand *typed = &call->options[(size_t)*OPTION_PORT];
	uint32_t port = 0;
	if (typed->text && (!id_parse(typed->text, &port) || port > UINT16_MAX))
		return error_at(error_new("'%s' is not a port", typed->text), typed->offset);
	if (!gui->server)
		TRY(server_start(call->shell, port, &gui->server));
	if (port && port != server_port(gui->server))
		call_warn(call, "the page is already served on another port");
	port = server_port(gui->server);

	cleanup_free char *address = server_address(gui->server);
	cleanup_free char *place = place_format(call, profile);
	cleanup_free char *url = xasprintf("%s#%s", address, place);
	table_add_row(&call->table, json_pack("{ss}", "url", url));
	call_say(call, "The page is at %s", url);
	char host[HOST_NAME_MAX + 1] = "";
	gethostname(host, sizeof(host) - 1);
	if (getenv("SSH_CONNECTION"))
		call_say(call,
			 "  To reach it from your own machine, run there: ssh -N -L "
			 "%u:127.0.0.1:%u %s",
			 port, port, host);
	cleanup_error struct error *err = start_browser(call->shell, url);
	if (err)
		call_warn(call, "%s", err->message);
	return NULL;
}

void gui_close(struct gui *gui)
{
	if (gui->server)
		server_stop(gui->server);
	array_each(path, gui->redirect_files.items, gui->redirect_files.count)
		unlink(*path);
	strings_clear(&gui->redirect_files);
}
