package client

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcodec/kcodec/consumer"
)

func TestATokenIsNotKeptForALaterConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := OAuthBearer(func(context.Context) (Token, error) { return Token{Value: time.Now().UTC().Format("hour-15")}, nil })
		c := newCredentials(source, slog.New(slog.DiscardHandler))
		defer c.stop()
		_, _ = c.conversation("broker:9092") // this connection never asks again
		time.Sleep(time.Hour)
		if _, err := c.conversation("broker:9092"); !errors.Is(err, consumer.ErrCredentialPending) {
			t.Fatalf("got %v, want to wait for another token", err)
		}
		synctest.Wait()
		conversation, err := c.conversation("broker:9092")
		if err != nil {
			t.Fatal(err)
		}
		if message, _ := conversation.Step(""); !strings.Contains(message, "hour-01") {
			t.Errorf("it sends %q, want the token of the second hour", message)
		}
	})
}
