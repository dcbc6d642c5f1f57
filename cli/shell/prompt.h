// The prompt: readline, with lasting history, driven from the event loop.
#pragma once

struct shell;
struct prompt;

// Reads and runs commands until the user leaves.
void prompt_run(struct shell *shell);
// Reads one answer. NULL at the end of input, and "" after Ctrl-C.
char *prompt_ask(struct prompt *prompt, const char *question);
// Around anything that is printed while a line is being typed.
void prompt_hide(struct prompt *prompt);
void prompt_show(struct prompt *prompt);
