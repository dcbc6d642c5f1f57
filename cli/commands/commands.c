// All commands, in the order in which help lists them.
#include "cli/shell/command.h"

extern const struct command cmd_exp_create, cmd_exp_attach, cmd_exp_detach, cmd_exp_disable,
	cmd_exp_enable, cmd_exp_set_param, cmd_exp_set_args, cmd_exp_go, cmd_exp_pause, cmd_wait,
	cmd_set_break, cmd_clear_break, cmd_set_probe, cmd_clear_probe, cmd_set_lane,
	cmd_clear_lane, cmd_set_style, cmd_exp_stack, cmd_exp_view, cmd_exp_compare,
	cmd_c_view_create, cmd_c_view, cmd_c_view_info, cmd_c_view_delete, cmd_c_view_cluster,
	cmd_sql, cmd_exp_export, cmd_open_gui, cmd_list, cmd_exp_status, cmd_exp_save,
	cmd_exp_restore, cmd_exp_focus, cmd_exp_clone, cmd_exp_close, cmd_load_collector,
	cmd_play_back, cmd_record, cmd_log, cmd_echo, cmd_history, cmd_help, cmd_exit;

const struct command *const commands[] = {
	&cmd_exp_create,    &cmd_exp_attach,
	&cmd_exp_detach,    &cmd_exp_disable,
	&cmd_exp_enable,    &cmd_exp_set_param,
	&cmd_exp_set_args,  &cmd_exp_go,
	&cmd_exp_pause,	    &cmd_wait,
	&cmd_set_break,	    &cmd_clear_break,
	&cmd_set_probe,	    &cmd_clear_probe,
	&cmd_exp_stack,	    &cmd_exp_view,
	&cmd_exp_compare,   &cmd_c_view_create,
	&cmd_c_view,	    &cmd_c_view_info,
	&cmd_c_view_delete, &cmd_c_view_cluster,
	&cmd_set_lane,	    &cmd_clear_lane,
	&cmd_set_style,	    &cmd_sql,
	&cmd_exp_export,    &cmd_open_gui,
	&cmd_list,	    &cmd_exp_status,
	&cmd_exp_save,	    &cmd_exp_restore,
	&cmd_exp_focus,	    &cmd_exp_clone,
	&cmd_exp_close,	    &cmd_load_collector,
	&cmd_play_back,	    &cmd_record,
	&cmd_log,	    &cmd_echo,
	&cmd_history,	    &cmd_help,
	&cmd_exit,	    NULL,
};
