// The values of collectors' text fields.
#include "hostd/collect/labels.h"

#include "hostd/collect/run.h"

#define OTHERS "[others]"

enum {
	MOST_LABELS_A_FIELD = 200000,
	LONGEST_LABEL = 4096
};

struct label {
	uint32_t id;
	UT_hash_handle hh;
	char text[];
};

struct label_quota {
	struct field_id {
		uint32_t collector, field;
	} key;
	size_t used;
	UT_hash_handle hh;
};

static struct label *find_label(const struct labels *labels, const char *text, size_t length)
{
	struct label *label;
	HASH_FIND(hh, labels->texts, text, length, label);
	return label;
}

static struct label *add_label(struct journal *journal, const char *text, size_t length)
{
	struct label *label = xcalloc(1, sizeof(*label) + length + 1);
	label->id = HASH_COUNT(journal->labels.texts) + 1;
	memcpy(label->text, text, length);
	HASH_ADD(hh, journal->labels.texts, text, length, label);
	Wire__Batch *batch = journal_batch(journal);
	array_push(batch->labels, batch->n_labels, xstrdup(label->text));
	return label;
}

static struct label_quota *get_quota(struct labels *labels, struct field_id key)
{
	struct label_quota *quota;
	HASH_FIND(hh, labels->quotas, &key, sizeof(key), quota);
	if (!quota) {
		quota = NEW(struct label_quota, .key = key);
		HASH_ADD(hh, labels->quotas, key, sizeof(key), quota);
	}
	return quota;
}

static void note_limit(struct run *run, size_t field)
{
	cleanup_free char *reason =
		xasprintf("%s has reached the limit of 200,000 different values of '%s' on one "
			  "host; further ones are summed under " OTHERS,
			  run->wanted->name, run->description->fields[field]->name);
	run_note_loss(run, reason, 0);
}

static void note_cut(struct run *run, size_t field)
{
	cleanup_free char *reason =
		xasprintf("%s has values of '%s' over the limit of 4,096 bytes; they are cut, and "
			  "those that begin alike are summed",
			  run->wanted->name, run->description->fields[field]->name);
	run_note_loss(run, reason, 0);
}

// Returns how much to keep of a text that is too long, so that no UTF-8 character is split.
static size_t cut_length(const char *text)
{
	for (size_t length = LONGEST_LABEL; length > LONGEST_LABEL - 4; length--) {
		bool continues_character = (text[length] & 0xc0) == 0x80;
		if (!continues_character)
			return length;
	}
	return LONGEST_LABEL;
}

static const struct label *get_label(struct run *run, size_t field, const char *text)
{
	struct journal *journal = run->process->journal;
	size_t length = strnlen(text, LONGEST_LABEL + 1);
	if (length > LONGEST_LABEL) {
		note_cut(run, field);
		length = cut_length(text);
	}
	const struct label *label = find_label(&journal->labels, text, length);
	if (label)
		return label;

	struct label_quota *quota =
		get_quota(&journal->labels, (struct field_id){ run->wanted->id, field });
	if (quota->used < MOST_LABELS_A_FIELD) {
		quota->used++;
		return add_label(journal, text, length);
	}

	note_limit(run, field);
	label = find_label(&journal->labels, OTHERS, strlen(OTHERS));
	if (!label)
		label = add_label(journal, OTHERS, strlen(OTHERS));
	return label;
}

int64_t labels_number(struct run *run, size_t field, const char *text)
{
	const struct label **recent = &run->process->journal->labels.recent[field];
	if (!*recent || strcmp((*recent)->text, text) != 0)
		*recent = get_label(run, field, text);
	return (*recent)->id;
}

void labels_clear(struct labels *labels)
{
	hash_free(labels->texts, free);
	hash_free(labels->quotas, free);
	*labels = (struct labels){ 0 };
}
