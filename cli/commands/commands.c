// All commands, in the order in which help lists them.
#include "cli/shell/command.h"

extern const struct command cmd_exp_create, cmd_exp_attach, cmd_exp_detach, cmd_exp_disable,
	cmd_exp_enable, cmd_exp_set_param, cmd_exp_set_args, cmd_exp_go, cmd_exp_pause, cmd_wait,
	cmd_set_break, cmd_clear_break, cmd_exp_view, cmd_list, cmd_exp_status, cmd_exp_save,
	cmd_exp_restore, cmd_exp_focus, cmd_exp_clone, cmd_exp_close, cmd_echo, cmd_history,
	cmd_help, cmd_exit;

const struct command *const commands[] = {
	&cmd_exp_create,    &cmd_exp_attach,   &cmd_exp_detach, &cmd_exp_disable, &cmd_exp_enable,
	&cmd_exp_set_param, &cmd_exp_set_args, &cmd_exp_go,	&cmd_exp_pause,	  &cmd_wait,
	&cmd_set_break,	    &cmd_clear_break,  &cmd_exp_view,	&cmd_list,	  &cmd_exp_status,
	&cmd_exp_save,	    &cmd_exp_restore,  &cmd_exp_focus,	&cmd_exp_clone,	  &cmd_exp_close,
	&cmd_echo,	    &cmd_history,      &cmd_help,	&cmd_exit,	  NULL,
};
