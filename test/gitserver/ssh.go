package gitserver

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os/exec"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSH is what a client needs to read the repository over SSH.
type SSH struct{ URL, Identity, KnownHosts string }

// ServeSSH serves the repository over SSH too, to one new identity, until the test
// ends. Like an sshd that drops GIT_PROTOCOL, it speaks Git's first protocol, which
// gives out only the tips of refs.
func (s *Server) ServeSSH() SSH {
	s.t.Helper()
	_, host := s.newKey()
	identity, user := s.newKey()
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(host)

	listener, err := net.Listen("tcp", net.JoinHostPort(s.listenIP, "0"))
	s.check(err)
	s.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serveConnection(conn, config)
		}
	}()
	address := listener.Addr().String()
	return SSH{
		URL:        "ssh://git@" + address + "/repo.git",
		Identity:   identity,
		KnownHosts: knownhosts.Line([]string{address}, host.PublicKey()) + "\n",
	}
}

func (s *Server) newKey() (string, ssh.Signer) {
	s.t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	s.check(err)
	block, err := ssh.MarshalPrivateKey(key, "")
	s.check(err)
	signer, err := ssh.NewSignerFromKey(key)
	s.check(err)
	return string(pem.EncodeToMemory(block)), signer
}

func (s *Server) serveConnection(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for opening := range channels {
		channel, requests, err := opening.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			_ = request.Reply(request.Type == "exec", nil)
			if request.Type == "exec" {
				go s.uploadPack(channel)
			}
		}
	}
}

// uploadPack is all that the server runs, whatever command was asked for.
func (s *Server) uploadPack(channel ssh.Channel) {
	defer channel.Close()
	cmd := exec.Command("git", "upload-pack", s.Dir)
	cmd.Env, cmd.Stdout, cmd.Stderr = environment(), channel, channel.Stderr()
	// With the channel as Stdin, Run would wait for a client that is waiting for it.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	var exit struct{ Status uint32 }
	if cmd.Run() != nil {
		exit.Status = 1
	}
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
}
