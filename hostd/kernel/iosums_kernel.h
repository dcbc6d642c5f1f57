// The few fields of the kernel's types that iosums.bpf.c reads. libbpf finds their places in the
// running kernel by name, so their order here does not matter.
#pragma once

#include <linux/types.h>

#include "hostd/arch/bpf.h"

// The one whose layout is taken as it stands: it has not changed since Linux 2.6.
struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned inum;
};
struct pid_namespace {
	struct ns_common ns;
};
struct upid {
	int nr;
	struct pid_namespace *ns;
};
struct pid {
	unsigned level;
	struct upid numbers[1];
};
struct fdtable {
	unsigned max_fds;
	struct file **fd;
};
struct files_struct {
	struct fdtable *fdt;
};
struct task_struct {
	struct thread_info thread_info;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct files_struct *files;
};
struct super_block {
	unsigned long s_magic;
};
struct inode {
	unsigned long i_ino;
};
struct qstr {
	__u64 hash_len;
	const unsigned char *name;
};
struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct super_block *d_sb;
};
struct vfsmount {
	struct dentry *mnt_root;
};
struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};
struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};
struct in6_addr {
	char bytes[16];
};
struct sock_common {
	unsigned short skc_family;
	__u16 skc_dport, skc_num;
	__u32 skc_daddr;
	struct in6_addr skc_v6_daddr;
};
struct sock {
	struct sock_common __sk_common;
};
typedef enum {
	SS_FREE
} socket_state;
struct socket {
	socket_state state;
	short type;
	struct file *file;
	struct sock *sk;
};
struct sockaddr_un {
	unsigned short sun_family;
};
struct unix_address {
	int len;
	struct sockaddr_un name[1];
};
struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

#pragma clang attribute pop
