//go:build integration

package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

const oneRole = `terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}

variable "password" {
  type      = string
  ephemeral = true
}

resource "postgresql_role" "app" {
  name                = %q
  login               = true
  password_wo         = var.password
  password_wo_version = "%d"
}
`

func postgresEnvironment() map[string]string {
	env := map[string]string{"PGSSLMODE": "disable"}
	for _, name := range []string{"PGHOST", "PGPORT", "PGUSER", "PGPASSWORD"} {
		env[name] = os.Getenv(name)
	}
	return env
}

func logIn(ctx context.Context, role, password string) error {
	config, err := pgx.ParseConfig("dbname=postgres")
	if err != nil {
		return err
	}
	config.User, config.Password = role, password
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

func dropRoles(ctx context.Context, roles []string) error {
	conn, err := pgx.Connect(ctx, "dbname=postgres")
	if err != nil {
		return err
	}
	for _, role := range roles {
		_, dropErr := conn.Exec(ctx, "DROP ROLE IF EXISTS "+pgx.Identifier{role}.Sanitize())
		err = cmp.Or(err, dropErr)
	}
	return cmp.Or(err, conn.Close(ctx))
}

// rotateRolesByHand returns the time for each rotation when the engine alone does as many at once as a leak has slots.
// It tells how fast the machine is at that moment.
func rotateRolesByHand(ctx context.Context, prefix string) (each time.Duration, err error) {
	var roles, env []string
	for i := range leakSlots {
		roles = append(roles, fmt.Sprint(prefix, "_", i))
	}
	defer func() { err = errors.Join(err, dropRoles(context.WithoutCancel(ctx), roles)) }()
	for name, value := range postgresEnvironment() {
		env = append(env, name+"="+value)
	}
	write := func(versions ...int) error {
		var work errgroup.Group
		for _, role := range roles {
			work.Go(func() error {
				var password string
				for _, version := range versions {
					password = rand.Text()
					if _, err := applyByHand(ctx, role, fmt.Sprintf(oneRole, role, version), append([]string{"TF_VAR_password=" + password}, env...)...); err != nil {
						return err
					}
				}
				return logIn(ctx, role, password)
			})
		}
		return work.Wait()
	}
	if err := write(1); err != nil {
		return 0, err
	}
	timed, began := []int{2, 3, 4}, time.Now()
	err = write(timed...)
	return time.Since(began) / time.Duration(len(timed)*len(roles)), err
}
