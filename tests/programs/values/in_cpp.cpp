// Variables of the kinds that C++ adds to C, in threads that stand still.
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "park.h"

namespace physics
{
enum class Unit : unsigned char {
	metre = 1,
	second = 200
};

int steps = 7;
static volatile double damping = 0.5;

namespace detail
{
int steps = 8;
}

struct Body {
	static int count;
	static constexpr int dimensions = 3;
	double mass;
	Unit unit;
};
int Body::count = 21;
} // namespace physics

struct Named {
	std::string name;
	int id;
};

struct Shared {
	long shared = 5;
};

struct Left : virtual Shared {
	int left = 1;
	virtual ~Left() = default;
};

struct Planet : physics::Body, Named, Left {
	std::vector<double> orbit;
	double &weight = mass;

	SEPARATE double advance(int days, const std::string &why, std::vector<int> &log)
	{
		double before = mass * days;
		int &last = log.back();
		std::string copy = why + "!";
		park_in_call();
		return before + last + (double)copy.size() + (double)why.size() + id;
	}
};

template <typename T> struct Box {
	T content;
	std::array<T, 2> spare;
};

int steps = 9;
std::string empty_text;
std::string long_text = "a text that is too long to be kept within the string itself";
std::string with_nul("a\0b", 3);
std::vector<int> numbers = { 1, -2, 3 };
std::vector<std::string> words = { "one", "two" };
std::vector<std::vector<short>> ragged = { { 1 }, {}, { 2, 3 } };
std::vector<physics::Body> bodies = { { 1.5, physics::Unit::metre },
				      { 2.5, physics::Unit::second } };
Box<float> box = { 0.25f, { { 1, 2 } } };
int &alias = steps;
thread_local int counter = 50;
std::shared_ptr<Named> owned = std::make_shared<Named>(Named{ "owned", 4 });

static void *first(void *)
{
	Planet planet;
	planet.mass = seed * 2.0;
	planet.unit = physics::Unit::second;
	planet.name = "Mars";
	planet.id = seed + 1;
	planet.orbit = { 0.5, 1.5 };
	std::vector<int> log = { seed, 20 };
	counter++;
	sink = (long)planet.advance(seed, "testing", log);
	return nullptr;
}

namespace physics
{
template <typename T> SEPARATE T twice(T value, Body body)
{
	T result = value + value;
	PARK();
	return result + (T)body.mass + (T)damping + steps + detail::steps + Body::count +
	       Body::dimensions;
}
} // namespace physics

static void *second(void *)
{
	long offset = seed * 10L;
	auto shift = [&offset](long amount) SEPARATE {
		long shifted = offset + amount;
		sink = physics::twice<long>(shifted, { seed * 1.0, physics::Unit::metre });
		return shifted;
	};
	sink = shift(seed) + offset;
	return nullptr;
}

int main()
{
	static void *(*const functions[])(void *) = { first, second };
	return run_parked(functions, 2);
}
