// Sums the I/O calls of chosen threads in the kernel. It runs at every system call on the host, so
// it returns as early as it can for other threads and calls.
#include <asm/unistd.h>
#include <linux/bpf.h>
#include <linux/magic.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "hostd/kernel/iosums_kernel.h"
#include "hostd/kernel/iosums_maps.h"

enum {
	DEEPEST_PATH = 48,
	DEEPEST_NAMESPACE = 8,
	UNIX = 1,
	INET = 2,
	INET6 = 10,
	// The size of struct mmsghdr, and the offset of its msg_len.
	MESSAGE_SIZE = 64,
	MESSAGE_LENGTH_AT = 56
};

char LICENSE[] SEC("license") = "GPL";
struct io_settings settings;

// What is kept for each thread.
struct state {
	__u32 generation; // of the settings, when pid, tid and wanted were worked out
	__u32 pid, tid, wanted;
	__u64 entered; // when the current call began, or 0 if that was not seen
	struct io_file file;
	__u32 is_unbound; // the file is an IP socket that had no port when the call began
};

#define TABLE(name, kind, flags, size, key_type, value_type)                                       \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##kind);                                                 \
		__uint(map_flags, flags);                                                          \
		__uint(max_entries, size);                                                         \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
	} name SEC(".maps")

TABLE(states, TASK_STORAGE, BPF_F_NO_PREALLOC, 0, int, struct state);
TABLE(watched, HASH, BPF_F_NO_PREALLOC, 8192, __u32, __u32);
TABLE(skipped, HASH, BPF_F_NO_PREALLOC, 65536, __u32, __u32);
TABLE(sums, HASH, BPF_F_NO_PREALLOC, 262144, struct io_key, struct io_sum);
TABLE(names, HASH, BPF_F_NO_PREALLOC, IO_MOST_NAMES, struct io_file, struct io_name);
TABLE(latest_names, TASK_STORAGE, BPF_F_NO_PREALLOC, 0, int, struct io_name);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 2 << 20);
} singles SEC(".maps");

// Returns the id that a task has in the agent's pid namespace, or 0.
static __u32 number_of(struct pid *pid)
{
	unsigned level = BPF_CORE_READ(pid, level);
	for (unsigned i = 0; i < DEEPEST_NAMESPACE && i <= level; i++) {
		struct upid *upid = (void *)pid + bpf_core_field_offset(struct pid, numbers) +
				    i * bpf_core_type_size(struct upid);
		if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

static __always_inline __u32 pid_of(struct task_struct *task)
{
	return number_of(BPF_CORE_READ(task, group_leader, thread_pid));
}

// Returns NULL if the kernel has no memory for the state just now.
static __always_inline struct state *state_of(struct task_struct *task)
{
	struct state *state =
		bpf_task_storage_get(&states, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	__u32 generation = settings.generation;
	if (state && state->generation != generation) {
		state->generation = generation;
		state->pid = pid_of(task);
		state->tid = number_of(BPF_CORE_READ(task, thread_pid));
		state->wanted = bpf_map_lookup_elem(&watched, &state->pid) &&
				!bpf_map_lookup_elem(&skipped, &state->tid);
		if (!state->wanted)
			state->entered = 0;
	}
	return state;
}

// Counts a call of a thread that has no state as lost, if its process is watched.
static __always_inline void count_if_watched(struct task_struct *task)
{
	__u32 pid = pid_of(task);
	if (bpf_map_lookup_elem(&watched, &pid))
		__sync_fetch_and_add(&settings.lost, 1);
}

static void write_path(struct io_name *name, struct dentry *dentry, struct vfsmount *vfsmount)
{
	struct mount *mount = (void *)vfsmount - bpf_core_field_offset(struct mount, mnt);
	name->kind = IO_CUT_PATH;
	for (int depth = 0; depth < DEEPEST_PATH; depth++) {
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
		if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
			struct mount *above = BPF_CORE_READ(mount, mnt_parent);
			if (above == mount) {
				name->kind = IO_PATH;
				return;
			}
			dentry = BPF_CORE_READ(mount, mnt_mountpoint);
			mount = above;
			continue;
		}
		__u32 length = *(volatile __u32 *)&name->length;
		if (length >= IO_NAME_SIZE)
			return;
		name->length =
			length + bpf_probe_read_kernel_str(name->text + length, IO_NAME_SLACK,
							   BPF_CORE_READ(dentry, d_name.name));
		if (parent == dentry) {
			name->kind = IO_PATH;
			return;
		}
		dentry = parent;
	}
}

static void write_socket(struct io_name *name, struct socket *socket)
{
	struct sock *sock = BPF_CORE_READ(socket, sk);
	name->kind = IO_SOCKET;
	name->type = BPF_CORE_READ(socket, type);
	name->family = BPF_CORE_READ(sock, __sk_common.skc_family);
	name->port = BPF_CORE_READ(sock, __sk_common.skc_dport);
	name->own_port = BPF_CORE_READ(sock, __sk_common.skc_num);
	if (name->family == UNIX) {
		struct unix_sock *own = (void *)sock, *peer = (void *)BPF_CORE_READ(own, peer);
		struct unix_address *address =
			BPF_CORE_READ(peer, addr) ?: BPF_CORE_READ(own, addr);
		name->length = BPF_CORE_READ(address, len) & 127;
		bpf_probe_read_kernel(name->text, name->length & 127,
				      (void *)address +
					      bpf_core_field_offset(struct unix_address, name));
	} else if (name->family == INET6 && bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
		bpf_core_read(name->text, 16, &sock->__sk_common.skc_v6_daddr);
	} else {
		bpf_core_read(name->text, 4, &sock->__sk_common.skc_daddr);
	}
}

// Returns the buffer in which the thread's file names are put together. It keeps the latest name.
static __always_inline struct io_name *latest_name(struct task_struct *task)
{
	return bpf_task_storage_get(&latest_names, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

// If the table has no room, the file's next call tries again. The agent counts the calls for which
// it finds no name.
static __always_inline void publish(const struct io_file *file, const struct io_name *name)
{
	bpf_map_update_elem(&names, file, name, BPF_NOEXIST);
}

// Hashes what changes a socket's name: the peer's port and its own. Sets state->is_unbound for an
// IP socket with neither.
static __always_inline __u64 hash_socket(struct socket *socket, struct state *state)
{
	struct sock *sock = BPF_CORE_READ(socket, sk);
	__u64 peer_port = BPF_CORE_READ(sock, __sk_common.skc_dport);
	__u64 own_port = BPF_CORE_READ(sock, __sk_common.skc_num);
	if (!peer_port && !own_port) {
		unsigned short family = BPF_CORE_READ(sock, __sk_common.skc_family);
		state->is_unbound = family == INET || family == INET6;
	}
	return peer_port + (own_port << 44) + ((__u64)BPF_CORE_READ(socket, state) << 60);
}

// Sets state->file. A file is named once an epoch, at its first use, since it may be gone when the
// agent looks. With `is_closing`, latest_name holds the name afterwards in any case.
static __noinline int identify(struct task_struct *task, __u32 fd, struct state *state,
			       int is_closing)
{
	struct io_file *ret = &state->file;
	struct fdtable *table = task->files->fdt;
	struct file *file = 0;
	*ret = (struct io_file){ 0, settings.epoch };
	if (fd >= table->max_fds || bpf_probe_read_kernel(&file, sizeof(file), table->fd + fd) ||
	    !file)
		return 0;
	struct path path = {};
	bpf_probe_read_kernel(&path, sizeof(path),
			      (void *)file + bpf_core_field_offset(struct file, f_path));
	struct dentry *dentry = path.dentry;
	// The hash covers the name and the parent, so a rename or a reused dentry changes the id.
	__u64 hash = BPF_CORE_READ(dentry, d_name.hash_len);
	struct socket *socket = BPF_CORE_READ(file, private_data);
	int is_socket = socket && BPF_CORE_READ(socket, file) == file;
	if (!(__u32)hash || socket)
		hash += BPF_CORE_READ(file, f_inode, i_ino) << 16;
	if (is_socket)
		hash += hash_socket(socket, state);
	ret->id =
		((__u64)dentry * 0x9e3779b97f4a7c15 + (__u64)path.mnt) * 0x9e3779b97f4a7c15 + hash;
	int is_named = !!bpf_map_lookup_elem(&names, ret);
	if (is_named && !is_closing)
		return 0;
	struct io_name *name = latest_name(task);
	if (!name)
		return 0;
	name->length = 0;
	unsigned long magic = BPF_CORE_READ(dentry, d_sb, s_magic);
	name->inode = BPF_CORE_READ(file, f_inode, i_ino);
	if (magic == SOCKFS_MAGIC)
		write_socket(name, socket);
	else if (magic == PIPEFS_MAGIC)
		name->kind = IO_PIPE;
	else
		write_path(name, dentry, path.mnt);
	if (magic == ANON_INODE_FS_MAGIC)
		name->kind = IO_ANONYMOUS;
	if (!is_named)
		publish(ret, name);
	return 0;
}

// Hashes the first `length` bytes of the latest name, which are followed by a word of zeros. Not
// static, so that the verifier goes through its loop only once.
__noinline __u64 hash_latest_name(long length)
{
	const struct io_name *name = latest_name(bpf_get_current_task_btf());
	if (!name)
		return 0;
	__u64 hash = 1;
	for (long i = 0; i < IO_NAME_SIZE && i < length; i += sizeof(__u64)) {
		hash = (hash ^ *(const __u64 *)(name->text + i)) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	return hash;
}

// Names the file of a failed open by the path that was asked for. Equal paths share an id, or a
// search along a path would fill the tables.
static __always_inline void name_as_given(struct task_struct *task, __u64 path, struct state *state)
{
	state->file = (struct io_file){ IO_UNNAMED_FILE, settings.epoch };
	struct io_name *name = latest_name(task);
	if (!name)
		return;
	name->kind = IO_AS_GIVEN;
	long copied = bpf_probe_read_user_str(name->text, IO_NAME_SIZE, (const void *)path);
	__u64 length = copied > 0 ? copied - 1 : 0;
	asm volatile("" : "+r"(length)); // the verifier must see the mask
	length &= IO_NAME_SIZE - 1;
	__builtin_memset(name->text + length, 0, sizeof(__u64));
	state->file.id = hash_latest_name((long)length);
	if (!bpf_map_lookup_elem(&names, &state->file))
		publish(&state->file, name);
}

// Publishes the latest name again, after a slow close. The descriptor is gone by then, and the
// agent may have deleted the name that was published when the call began.
static __always_inline void name_again(struct task_struct *task, struct state *state)
{
	const struct io_name *name = bpf_task_storage_get(&latest_names, task, 0, 0);
	if (!name || !state->file.id)
		return;
	state->file.epoch = settings.epoch;
	publish(&state->file, name);
}

static __always_inline struct io_call call_of(__u64 number)
{
	return number < IO_CALL_NUMBERS ? settings.calls[number & (IO_CALL_NUMBERS - 1)]
					: (struct io_call){ IO_NONE };
}

SEC("tp_btf/sys_enter")
int on_enter(__u64 *context)
{
	struct io_call call = call_of(context[1]);
	if (call.kind == IO_NONE)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	if (arch_bpf_call_is_32_bit(&task->thread_info, context[1]))
		return 0;
	struct state *state = state_of(task);
	if (!state || !state->wanted)
		return 0;
	state->file.id = 0;
	state->is_unbound = 0;
	if (io_is_named_at_entry(call)) {
		__u32 fd = arch_bpf_call_argument((void *)context[0], call.argument);
		identify(task, fd, state, context[1] == __NR_close);
	}
	state->entered = bpf_ktime_get_ns();
	return 0;
}

// Returns 0 for 0, and otherwise one more than the logarithm.
static __always_inline __u32 bucket_of(__u64 value)
{
	__u32 bucket = 0;
	for (int shift = 32; shift; shift /= 2) {
		__u64 step =
			((-(value >> shift)) >> 63) * shift; // without a branch, for the verifier
		asm volatile("" : "+r"(step));
		bucket += step;
		value >>= step;
	}
	return bucket + value;
}

// Not static, so that the verifier goes through its loop only once.
__noinline long bytes_of_messages(__u64 messages, long count)
{
	long bytes = 0;
	for (long i = 0; i < IO_MOST_MESSAGES && i < count; i++) {
		__u32 length = 0;
		bpf_probe_read_user(
			&length, sizeof(length),
			(const void *)(messages + i * MESSAGE_SIZE + MESSAGE_LENGTH_AT));
		bytes += length;
	}
	return bytes;
}

static __always_inline __s64 count_bytes(struct io_call call, const struct pt_regs *registers,
					 long result)
{
	if (result < 0 || !io_moves_data(call))
		return -1;
	if (call.kind == IO_MOVES)
		return result;
	return bytes_of_messages(arch_bpf_call_argument(registers, 1), result);
}

static __always_inline int keep_singly(const struct io_single *single)
{
	__u64 second = single->time / 1000000000;
	if (second > settings.second) {
		settings.second = second;
		settings.singles = 0;
	}
	if (settings.singles >= IO_SINGLES_A_SECOND)
		return 0;
	__sync_fetch_and_add(&settings.singles, 1);
	return !bpf_ringbuf_output(&singles, (void *)single, sizeof(*single), BPF_RB_NO_WAKEUP);
}

static __always_inline struct io_sum *sum_for(const struct io_key *key)
{
	struct io_sum *sum = bpf_map_lookup_elem(&sums, key);
	if (sum)
		return sum;
	bpf_map_update_elem(&sums, key, &(struct io_sum){ 0 }, BPF_NOEXIST);
	sum = bpf_map_lookup_elem(&sums, key);
	if (!sum)
		__sync_fetch_and_add(&settings.lost, 1);
	return sum;
}

static __always_inline void add(const struct io_single *single)
{
	struct io_sum *sum = sum_for(&single->key);
	if (!sum)
		return;
	sum->begun++;
	barrier();
	sum->bytes += single->bytes > 0 ? single->bytes : 0;
	sum->duration += single->duration;
	sum->time = single->time;
	if (!keep_singly(single))
		sum->dropped++;
	barrier();
	sum->count++;
}

static __always_inline void add_32_bit_call(struct state *state, __u64 now)
{
	struct io_key key = { .pid = state->pid,
			      .tid = state->tid,
			      .epoch = settings.epoch,
			      .call = IO_32_BIT_CALL };
	state->entered = 0;
	struct io_sum *sum = sum_for(&key);
	if (!sum)
		return;
	sum->begun++;
	barrier();
	sum->time = now;
	barrier();
	sum->count++;
}

// Corrects state->file where the start of the call could not know it, or was not seen.
static __always_inline void identify_at_exit(struct task_struct *task, struct state *state,
					     const struct pt_regs *registers, long result,
					     __u64 now)
{
	__u64 number = arch_bpf_call_number(registers);
	struct io_call call = call_of(number);
	__u64 subject = arch_bpf_call_argument(registers, call.argument);
	int has_outlasted_name =
		state->file.epoch != settings.epoch && now - state->entered > 100000000;
	if (call.kind == IO_GLOBAL) {
		state->file.id = 0;
	} else if (call.kind == IO_OPENS && result < 0) {
		name_as_given(task, subject, state);
	} else if (number == __NR_close && state->entered) {
		if (has_outlasted_name)
			name_again(task, state);
	} else if (io_is_named_at_exit(call) || !state->entered || has_outlasted_name ||
		   state->is_unbound) {
		int gives_descriptor = io_returns_descriptor(call) && result >= 0;
		identify(task, gives_descriptor ? result : subject, state, 0);
	}
}

SEC("tp_btf/sys_exit")
int on_exit(__u64 *context)
{
	const struct pt_regs *registers = (void *)context[0];
	__u64 number = arch_bpf_call_number(registers);
	long result = (long)context[1];
	struct task_struct *task = bpf_get_current_task_btf();
	struct io_call call = call_of(number);
	int is_foreign = arch_bpf_call_is_32_bit(&task->thread_info, number);
	if ((call.kind == IO_NONE && !is_foreign) || io_was_interrupted(result))
		return 0;
	struct state *state = state_of(task);
	if (!state)
		count_if_watched(task);
	if (!state || !state->wanted)
		return 0;
	__u64 now = bpf_ktime_get_ns();
	if (is_foreign) {
		add_32_bit_call(state, now);
		return 0;
	}
	identify_at_exit(task, state, registers, result, now);
	struct io_single single = {
		.key = { .file = state->file,
			 .pid = state->pid,
			 .tid = state->tid,
			 .epoch = settings.epoch,
			 .call = number,
			 .error = result < 0 ? -result : 0 },
		.time = now,
		.duration = state->entered ? now - state->entered : 0,
		.bytes = count_bytes(call, registers, result),
		.result = result,
	};
	single.key.size = bucket_of(single.bytes > 0 ? single.bytes : 0);
	single.key.latency = bucket_of(single.duration);
	state->entered = 0;
	add(&single);
	return 0;
}
