// Names the functions, files and lines of frames.
#include "hostd/collect/dictionary.h"

struct text {
	char *text;
	uint32_t id;
	UT_hash_handle hh;
};

// The names at one address. They are kept, since an address appears under many callers, and
// finding what is inlined there is slow.
struct named_place {
	struct new_frame key;
	Wire__Frame *frame;
	UT_hash_handle hh;
};

static uint32_t intern(struct dictionary *dictionary, Wire__Batch *batch, const char *string)
{
	if (!string)
		return 0;
	struct text *text;
	HASH_FIND_STR(dictionary->texts, string, text);
	if (!text) {
		text = NEW(struct text, .text = xstrdup(string),
			   .id = HASH_COUNT(dictionary->texts) + 1);
		HASH_ADD_STR(dictionary->texts, text, text);
		array_push(batch->texts, batch->n_texts, xstrdup(string));
	}
	return text->id;
}

static Wire__Frame *make_frame(struct dictionary *dictionary, Wire__Batch *batch,
			       const char *object, const struct place *place)
{
	Wire__Frame *frame = NEW_BODY(Frame, frame, .line = place->line);
	frame->object = intern(dictionary, batch, object);
	frame->function = intern(dictionary, batch, place->function);
	frame->file = intern(dictionary, batch, place->file);
	return frame;
}

static Wire__Frame *name_frame(struct dictionary *dictionary, Wire__Batch *batch,
			       const struct new_frame *new)
{
	if (!new->object) {
		char *text = new->offset == FRAME_TRUNCATED ? TRUNCATED : "[unknown]";
		return make_frame(dictionary, batch, text, &(struct place){ .function = text });
	}
	if (new->name)
		return make_frame(dictionary, batch, new->object->path,
				  &(struct place){ .function = (char *)new->name,
						   .file = (char *)new->file,
						   .line = (int)new->offset });
	struct places places = { 0 };
	object_describe_all(new->object, new->offset, new->in_stack, &places);
	Wire__Frame *frame = make_frame(dictionary, batch, new->object->path, places.items);
	array_each(place, places.items + 1, places.count - 1)
		array_push(frame->inlined, frame->n_inlined,
			   make_frame(dictionary, batch, new->object->path, place));
	places_clear(&places);
	return frame;
}

void dictionary_name(struct dictionary *dictionary, const struct new_frames *frames,
		     Wire__Batch *batch)
{
	array_each(new, frames->items, frames->count) {
		struct new_frame key = *new;
		key.caller = 0;
		struct named_place *named;
		HASH_FIND(hh, dictionary->places, &key, sizeof(key), named);
		if (!named) {
			named = NEW(struct named_place, .key = key,
				    .frame = name_frame(dictionary, batch, new));
			HASH_ADD(hh, dictionary->places, key, sizeof(key), named);
		}
		named->frame->caller = new->caller;
		array_push(batch->frames, batch->n_frames, message_copy(named->frame));
	}
}

static void text_free(struct text *text)
{
	free(text->text);
	free(text);
}

static void named_free(struct named_place *named)
{
	message_free(named->frame);
	free(named);
}

void dictionary_clear(struct dictionary *dictionary)
{
	hash_free(dictionary->texts, text_free);
	hash_free(dictionary->places, named_free);
}
