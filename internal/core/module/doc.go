// Package module reads an OpenTofu configuration, traces each ephemeral source to the write-only
// attributes that it feeds, and bumps their version companions in a throwaway working copy.
//
// It runs no engine and needs no provider schema. It rejects only what it cannot read: whether a
// configuration is valid is for the engine to say.
package module
