// Names that the agent gives to frames, and by which the shell knows them.
#pragma once

#define TRUNCATED "[truncated]"	 // stands for the callers that could not be found
#define PYTHON_OBJECT "[python]" // the object of every Python frame
