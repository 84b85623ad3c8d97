// Package probe is the outside system in Silken's tests: an in-process HTTP
// server that the test provider, in ./provider, manages. Tests read back what
// it was sent, and make it slow or failing from outside.
//
//	terraform {
//	  required_providers {
//	    probe = { source = "silken.test/silken/probe", version = "1.0.0" }
//	  }
//	}
//	provider "probe" {
//	  endpoint = "http://…" # Server.URL; or set PROBE_ENDPOINT
//	  token    = "…"        # optional and sensitive; sent as a bearer token
//	}
//
// # Managed resources
//
// Each has a required name, which forces replacement and is the object's key on
// the server whatever its type; an optional label, updated in place; and a
// computed id. As in real providers, an update sends a write-only value only
// when its companion changed. Write-only attributes and companions are optional.
//
//	Resource        Write-only                            Companion
//	probe_secret    value_wo                              value_wo_version (number)
//	probe_sloppy    value_wo                              value_wo_version (number)
//	probe_replaced  value_wo                              value_wo_version (number; replaces)
//	probe_role      password_wo                           password_wo_version (string)
//	probe_map       data_wo (map of string)               data_wo_revision (number)
//	probe_nested    login[*].password_wo                  login[*].password_wo_version (number)
//	probe_shared    config.credentials.client_id_wo,      config.credentials.client_credentials_wo_version (number)
//	                config.credentials.client_secret_wo
//	probe_bare      key_wo                                none: sent only at creation
//	probe_odd       material                              epoch (number)
//	probe_paths     body (map of string)                  body_version (map of string, an entry a key)
//	probe_rising    value_wo                              value_wo_version (number; must increase)
//	probe_digest    key                                   key_hash (computed from key)
//	probe_window    value_wo                              value_wo_version (number; only with apply_immediately)
//	probe_password  none
//
// probe_secret and probe_sloppy also have value, a sensitive attribute that
// state keeps, and serial, which counts write-only writes. An update does not
// plan serial as changing, so state has the new number only after the next
// refresh. When an update of probe_sloppy fails, state still gets the planned
// companion, as it does with resources built on SDKv2.
//
// In probe_nested, login is a list of blocks, each with an optional user too.
// In probe_shared, config and credentials are single blocks. probe_password has
// result, a random sensitive string that state keeps.
//
// A refresh reads label, value, result and serial from the server. Any of them
// can be imported by its id.
//
// # Ephemeral resources
//
// probe_password has an optional name, and a result that is new at each open.
//
// probe_lease has a name, an optional input and an optional renew_seconds (a
// number, which may be a fraction). It computes token, new at each open, and
// echo, which equals input.
//
// probe_secret has a name, and computes value, the value_wo that the object of
// that name holds.
//
// All are opened and closed through the server, once for the plan and once for
// the apply. OpenTofu 1.11 does not close one after a resource that uses it has
// failed or been stopped.
//
// # The provider itself
//
// The data source probe_process computes the provider's pid, dir and env, or
// panics with the text of its optional panic. The function upper takes a string.
// With PROBE_OLD_FASHIONED set, each process must be asked for its schema before
// it is configured.
//
// # Paths
//
// The server knows attributes by dotted path, and their values as text:
// "value_wo", "value_wo_version", "data_wo.KEY", "login.0.password_wo",
// "config.credentials.client_id_wo".
package probe
