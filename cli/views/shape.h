// A shape is one way to show data: plain rows, a call tree, charts of metrics. Each is a file
// shapes/NAME.c that defines `const struct shape shape_NAME`, and the build lists them all.
#pragma once

#include "cli/views/profile.h"

// The bit for an enum expsh_kind, in a set of kinds.
#define KIND(kind) (1U << (kind))
#define ANY_KIND (~0U)
#define KINDS_WITH_READINGS (KIND(EXPSH_READINGS) | KIND(EXPSH_LINES))

// What a shape is made from. This also decides what -m and where mean.
enum shape_input {
	// Uses profile->query. -m chooses figures, and a condition is about records and sums.
	SHAPE_OF_SUMS,
	// Uses profile->readings. -m chooses metrics, and a condition is about readings.
	SHAPE_OF_READINGS,
};

// Which way a shape's tree of calls grows.
enum tree_direction {
	NO_TREE,
	TREE_DOWN, // from the outermost frames
	TREE_UP,   // from the innermost frames
};

// The arguments of a view by which shapes are chosen and set up.
struct shape_arguments {
	enum expsh_kind kind;	  // of the data
	struct strings modifiers; // the words after -v
	bool is_grouped;  // the modifiers say what the rows are: functions, threads, single events
	bool has_metrics; // -m is given
	uint32_t steps;	  // of --steps, or 0
};

struct shape {
	const char *modifier; // the word after -v that asks for it, or NULL if it needs none
	unsigned kinds;	      // of data that it fits
	enum shape_input input;
	// Fills the table. It may block, and runs in any thread.
	struct error *(*make)(struct profile *profile, struct table *table);

	// All the rest is optional.

	const char *summary; // the modifier's line in "help views"

	// A further condition for choosing this shape.
	bool (*accepts)(const struct profile *profile, const struct shape_arguments *arguments);
	// Of the shapes that are asked for, the highest is shown. To ask for two equal ones is an
	// error.
	int priority;
	// Checks the arguments and completes the query, before -m and the condition are read.
	struct error *(*prepare)(struct profile *profile, const struct shape_arguments *arguments);

	bool has_plain_rows;	// as -v trace, -m loadbalance and cViewCluster need
	bool takes_search;	// --search
	bool takes_sort;	// --sort
	bool hides_interpreter; // Python's, whoever reads the view
	bool is_comparable;	// expCompare can set its groups side by side
	bool takes_every_probe; // it can show several probes at once
	bool needs_source_text; // its rows are lines of source, to be completed by source_text.h
	const char *page_tab;	// the page's tab that -gui opens for it
	enum tree_direction tree;
};

// All shapes, and then NULL.
extern const struct shape *const all_shapes[];

bool shapes_have_modifier(const struct shape_arguments *arguments, const char *modifier);
// Returns a shape that the modifier asks for and that fits the kind of data, or NULL.
const struct shape *shapes_find(const char *modifier, enum expsh_kind kind);
// Adds the modifiers of the shapes that fit the kind of data.
void shapes_list_modifiers(enum expsh_kind kind, struct strings *ret);
// Adds the modifiers of the shapes that have this input.
void shapes_list_modifiers_of_input(enum shape_input input, struct strings *ret);
// Sets profile->shape to the shape with this input that the arguments ask for, or to NULL.
struct error *shapes_choose(enum shape_input input, const struct shape_arguments *arguments,
			    struct profile *profile);
