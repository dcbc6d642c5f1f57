// Reads a whole value, and writes it down as JSON and as text in one walk.
#include "hostd/inspect/render.h"

#include <dwarf.h>
#include <inttypes.h>

#include "hostd/inspect/array.h"
#include "hostd/inspect/spelling.h"
#include "hostd/symbols/variables.h"

#define ELLIPSIS "..."

const struct render_limits render_limits_whole = { 10000, 200, 4096, 16 };
const struct render_limits render_limits_brief = { 24, 8, 60, 3 };

struct renderer {
	struct inspector *inspector;
	const struct render_limits *limits;
	size_t numbers; // so far
	int depth;
	bool is_cut;
};

static json_t *render(struct renderer *renderer, const struct value *value, struct buffer *text);

// Writes a text that stands as it is, in both forms.
static json_t *render_word(const char *word, struct buffer *text)
{
	buffer_printf(text, "%s", word);
	return spelling_json_text(word, strlen(word));
}

static json_t *render_cut(struct renderer *renderer, struct buffer *text)
{
	renderer->is_cut = true;
	return render_word(ELLIPSIS, text);
}

// Of the 128-bit integers, those that do not fit in 64 bits are written in hexadecimal.
static json_t *render_wide_integer(struct inspector *inspector, const struct value *value,
				   struct buffer *text)
{
	int64_t low = value_bits(inspector, value, 0, 64).value.integer;
	int64_t high = value_bits(inspector, value, 64, 64).value.integer;
	bool is_signed = value->type.is_signed && high;
	if (high == (is_signed ? low >> 63 : 0))
		return spelling_integer(low, is_signed, text);
	cleanup_free char *digits = xasprintf("0x%" PRIx64 "%016" PRIx64, high, low);
	return render_word(digits, text);
}

static json_t *render_enumerator(const struct value *value, int64_t number, struct buffer *text)
{
	Dwarf_Die die = value->type.die;
	uint64_t mask = UINT64_MAX >> (64 - 8 * value->type.size);
	die_each_child(enumerator, &die)
		if (dwarf_diename(enumerator) &&
		    !((die_number(enumerator, DW_AT_const_value, ~number) ^ number) & mask))
			return render_word(dwarf_diename(enumerator), text);
	return spelling_integer(number, value->type.is_signed, text);
}

static json_t *render_integer(struct inspector *inspector, const struct value *value,
			      struct buffer *text)
{
	if (value->type.size == 2 * sizeof(int64_t) && !value->bit_size)
		return render_wide_integer(inspector, value, text);
	int64_t number = value_number(inspector, value).value.integer;
	if (inspector->fault)
		return NULL;
	if (value->type.kind == TYPE_ENUM)
		return render_enumerator(value, number, text);
	if (value->type.kind == TYPE_BOOL && (number == 0 || number == 1)) {
		buffer_printf(text, number ? "true" : "false");
		return json_integer(number);
	}
	json_t *json = spelling_integer(number, value->type.is_signed, text);
	if (value->type.kind == TYPE_CHAR && number >= ' ' && number <= '~')
		buffer_printf(text, " '%c'", (char)number);
	return json;
}

static json_t *render_complex(struct renderer *renderer, const struct value *value,
			      struct buffer *text)
{
	struct type half = value->type;
	half.kind = TYPE_REAL;
	half.size /= 2;
	json_t *pair = json_array();
	for (int64_t i = 0; i < 2; i++) {
		buffer_printf(text, i ? ", " : "(");
		struct value part = value_within(renderer->inspector, value, &half,
						 term_integer(i * (int64_t)half.size));
		json_array_append_new(pair, render(renderer, &part, text));
	}
	buffer_printf(text, ")");
	return pair;
}

// Reads up to `length` characters. A text of C ends sooner, at its first NUL.
static json_t *render_characters(struct renderer *renderer, const struct value *first,
				 uint64_t length, bool ends_at_nul, struct buffer *text)
{
	struct inspector *inspector = renderer->inspector;
	cleanup_buffer struct buffer characters = { 0 };
	while (characters.size < length && !inspector->fault) {
		char character =
			(char)value_bits(inspector, first, 8 * characters.size, 8).value.integer;
		if (!character && ends_at_nul)
			break;
		if (characters.size == renderer->limits->characters) {
			renderer->is_cut = true;
			buffer_printf(&characters, ELLIPSIS);
			break;
		}
		buffer_append(&characters, &character, 1);
	}
	spelling_quote(buffer_text(&characters), characters.size, text);
	return spelling_json_text(buffer_text(&characters), characters.size);
}

// Only a pointer to characters is followed, so a cycle of pointers does no harm.
static json_t *render_pointer(struct renderer *renderer, const struct value *pointer,
			      struct buffer *text)
{
	struct inspector *inspector = renderer->inspector;
	uint64_t address = value_number(inspector, pointer).value.integer;
	enum type_kind target = type_target(inspector, &pointer->type).kind;
	if (address && target == TYPE_CHAR) {
		struct value first = value_pointee(inspector, pointer);
		return render_characters(renderer, &first, UINT64_MAX, true, text);
	}
	cleanup_free char *digits = xasprintf("0x%" PRIx64, address);
	cleanup_free char *function =
		target == TYPE_FUNCTION ? variables_name_address(inspector->space, address) : NULL;
	json_t *json = render_word(digits, text);
	if (function)
		buffer_printf(text, " <%s>", function);
	return json;
}

// A member that refers to a struct is shown by its address: it may lead back to where it is.
static json_t *render_reference(struct renderer *renderer, const struct value *reference,
				struct buffer *text)
{
	struct inspector *inspector = renderer->inspector;
	struct value target = value_resolved(inspector, reference);
	struct value characters;
	bool may_lead_back = renderer->depth > 0 && target.type.kind == TYPE_STRUCT &&
			     !array_open_text(inspector, &target, &characters);
	if (inspector->fault)
		return NULL;
	if (may_lead_back)
		return render_pointer(renderer, reference, text);
	return render(renderer, &target, text);
}

static bool is_of_characters(const struct shape *shape)
{
	return shape->rank == 1 && shape->element.kind == TYPE_CHAR &&
	       term_is(shape->dimensions[0].stride, 1);
}

static json_t *render_array(struct renderer *renderer, const struct value *array,
			    struct buffer *text)
{
	struct inspector *inspector = renderer->inspector;
	size_t outermost = array_outermost(array->shape);
	const struct dimension *dimension = &array->shape->dimensions[outermost];
	int64_t count = dimension->count.value.integer;
	if (is_of_characters(array->shape))
		return render_characters(renderer, array, dimension->has_count ? count : -1,
					 !dimension->is_sliced && !array->shape->checks_bounds,
					 text);
	if (!dimension->has_count) {
		inspector_fail(inspector, FAULT_UNAVAILABLE, "of unknown length: give a range");
		return NULL;
	}

	json_t *elements = json_array();
	cleanup_buffer struct buffer unshown = { 0 };
	buffer_printf(text, "[");
	int64_t done = 0;
	for (; done < count && renderer->numbers < renderer->limits->numbers; done++) {
		struct buffer *out = (size_t)done < renderer->limits->shown ? text : &unshown;
		buffer_printf(out, "%s", done ? ", " : "");
		struct value element = array_index(inspector, array, outermost,
						   term_add(inspector, dimension->lower, done));
		json_array_append_new(elements, render(renderer, &element, out));
	}
	renderer->is_cut |= done < count;
	int64_t shown = MIN(done, (int64_t)renderer->limits->shown);
	if (shown < count)
		buffer_printf(text, "%s" ELLIPSIS " %" PRId64 " more", shown ? ", " : "",
			      count - shown);
	buffer_printf(text, "]");
	return elements;
}

// The members of a nameless member count as the struct's own. A base class goes by its name.
static void render_members(struct renderer *renderer, const struct value *value, json_t *members,
			   struct buffer *text)
{
	struct inspector *inspector = renderer->inspector;
	Dwarf_Die die = value->type.die;
	die_each_child(child, &die) {
		if (!value_is_part(child) || starts_with(dwarf_diename(child) ?: "", "_vptr"))
			continue;
		struct value part = value_part(inspector, value, child);
		const char *name = dwarf_diename(child);
		if (dwarf_tag(child) == DW_TAG_inheritance)
			name = type_name(inspector, &part.type);
		if (!name && part.type.kind == TYPE_STRUCT &&
		    renderer->depth < renderer->limits->depth) {
			renderer->depth++;
			render_members(renderer, &part, members, text);
			renderer->depth--;
		}
		if (!name)
			continue;
		buffer_printf(text, "%s", json_object_size(members) ? ", " : "");
		if (renderer->numbers >= renderer->limits->numbers) {
			json_decref(render_cut(renderer, text));
			return;
		}
		buffer_printf(text, "%s = ", name);
		json_object_set_new(members, name, render(renderer, &part, text));
	}
}

static json_t *render_struct(struct renderer *renderer, const struct value *value,
			     struct buffer *text)
{
	Dwarf_Die die = value->type.die;
	if (die_is_declaration(&die)) {
		inspector_fail(renderer->inspector, FAULT_UNAVAILABLE,
			       "of a type whose members the debug information lacks");
		return NULL;
	}
	json_t *members = json_object();
	buffer_printf(text, "{");
	render_members(renderer, value, members, text);
	buffer_printf(text, "}");
	return members;
}

static json_t *render_compound(struct renderer *renderer, const struct value *value,
			       struct buffer *text)
{
	struct inspector *inspector = renderer->inspector;
	struct value array;
	bool is_array =
		array_open(inspector, value, &array) || array_open_text(inspector, value, &array);
	if (value->location.count == 1 && value->location.pieces->kind == PIECE_ABSENT)
		value_address(inspector, value); // which fails, and says why
	if (inspector->fault)
		return NULL;
	if (renderer->depth >= renderer->limits->depth &&
	    !(is_array && is_of_characters(array.shape)))
		return render_cut(renderer, text);
	renderer->depth++;
	json_t *json = is_array ? render_array(renderer, &array, text)
				: render_struct(renderer, value, text);
	renderer->depth--;
	return json;
}

static json_t *render_by_kind(struct renderer *renderer, const struct value *value,
			      struct buffer *text)
{
	struct inspector *inspector = renderer->inspector;
	if (type_is_integer(&value->type))
		return render_integer(inspector, value, text);
	switch (value->type.kind) {
	case TYPE_REAL:
		return spelling_real(value_number(inspector, value).value.real,
				     value->type.size == sizeof(float), text);
	case TYPE_COMPLEX:
		return render_complex(renderer, value, text);
	case TYPE_POINTER:
		return render_pointer(renderer, value, text);
	case TYPE_REFERENCE:
		return render_reference(renderer, value, text);
	case TYPE_ARRAY:
	case TYPE_STRING:
	case TYPE_STRUCT:
		return render_compound(renderer, value, text);
	default:
		inspector_fail(inspector, FAULT_UNAVAILABLE, "of a type that is not supported");
		return NULL;
	}
}

// Gives the JSON, or returns false and leaves the fault.
static bool try_render(struct renderer *renderer, const struct value *value, struct buffer *text,
		       json_t **ret)
{
	cleanup_buffer struct buffer own = { 0 };
	size_t before = renderer->numbers;
	*ret = renderer->inspector->fault ? NULL : render_by_kind(renderer, value, &own);
	renderer->numbers = MAX(renderer->numbers, before + 1);
	if (renderer->inspector->fault) {
		json_decref(*ret);
		return false;
	}
	buffer_append(text, buffer_text(&own), own.size);
	return true;
}

static json_t *render_fault(const char *fault, struct buffer *text)
{
	cleanup_free char *word = xasprintf("<%s>", fault);
	return render_word(word, text);
}

// A part that cannot be read says so in its place, and does not spoil the whole.
static json_t *render(struct renderer *renderer, const struct value *value, struct buffer *text)
{
	json_t *json;
	if (try_render(renderer, value, text, &json))
		return json;
	cleanup_free char *fault = inspector_take_fault(renderer->inspector);
	return render_fault(fault, text);
}

Wire__Value *render_value(struct inspector *inspector, const struct value *value,
			  const struct render_limits *limits)
{
	struct renderer renderer = { .inspector = inspector, .limits = limits };
	struct buffer text = { 0 };
	json_t *json;
	char *fault = NULL;
	if (!try_render(&renderer, value, &text, &json)) {
		fault = inspector_take_fault(inspector);
		json = render_fault(fault, &text);
	}
	Wire__Value *rendered =
		NEW_BODY(Value, value, .type = xstrdup(type_name(inspector, &value->type)),
			 .json = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY),
			 .text = buffer_take(&text), .unavailable = fault ?: xstrdup(""),
			 .is_cut = renderer.is_cut);
	json_decref(json);
	return rendered;
}

char *render_identity(struct inspector *inspector, const struct value *value)
{
	struct value array = *value;
	struct term address;
	array_open(inspector, value, &array);
	if (inspector->fault || !value_find_address(inspector, &array, &address))
		return NULL;
	struct buffer key = { 0 };
	buffer_printf(&key, "%" PRIx64 " %s", address.value.integer,
		      type_name(inspector, &value->type));
	for (size_t i = 0; array.shape && i < array.shape->rank; i++)
		buffer_printf(&key, " %" PRId64 "x%" PRId64,
			      array.shape->dimensions[i].count.value.integer,
			      array.shape->dimensions[i].stride.value.integer);
	return buffer_take(&key);
}
