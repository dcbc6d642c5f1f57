// Gets an agent running on a host, and gives a socket that leads to it.
//
// Connecting blocks, in a thread for each host. libssh2 is tried first, and only goes ahead where
// the host's key is known and a key logs in without a question. All else is left to the system's
// ssh, so that its configuration decides, and whatever works with ssh works here.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/error.h"
#include "base/strings.h"
#include "cli/fleet/transport/step_groups.h"

#define LOCAL_HOST "localhost"
// The same machine, but never through sudo. Users cannot type the name.
#define UNPRIVILEGED_LOCAL_HOST "this machine"

// What all connections share.
struct transport {
	const char *ssh_config;	 // or NULL
	struct strings launcher; // a command with %h, in place of SSH
	bool may_ask_secrets;	 // there is a terminal for passphrases
	bool may_ask_trust;	 // and a person at it, to judge an unknown host key
	bool uses_sudo;		 // changes only while no host is connecting
	int streams[3];		 // for programs that are launched on this machine

	sem_t handshakes, step_starts; // each limits how many are under way
	pthread_mutex_t terminal;
	_Atomic bool asking; // ssh has the terminal
	struct step_groups step_groups;
};

void transport_init(struct transport *transport);

// Gives up when `cancel` becomes readable. To close the connection, see carrier_free and
// carrier_let_stay.
//
// `job` is "", or a Slurm job on the host: "4711", or "4711+1" for a component. srun then starts
// the agent if SSH cannot. With "4711@login", srun runs on that login host, and SSH to the node is
// not tried. The hosts of one job that need srun at about the same time share one step.
struct error *transport_connect(struct transport *transport, const char *host, const char *job,
				int cancel, struct carrier **ret);
// The same, but fails where ssh would ask for a password or a passphrase, or about a host key.
struct error *transport_connect_in_background(struct transport *transport, const char *host,
					      const char *job, int cancel, struct carrier **ret);
// Whether the host's name, key or login is at fault, which waiting would not mend.
bool transport_is_refusal(const struct error *err);
