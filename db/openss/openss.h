// Reads Open|SpeedShop's databases, schemas 1 to 9, into new experiments. The original is not
// touched.
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "db/model.h"

struct openss_import {
	const char *path;
	// What expsh has for that tool's samples, without and with call stacks. The names are the
	// same.
	const struct collector *models[2];
	const atomic_bool *cancelled;
};

// *ret is the path of the new file, among the unsaved; or NULL if the file is none of that tool's.
struct error *openss_import(const struct openss_import *request, char **ret);
