package main

import (
	"errors"
	"flag"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/render"
	"github.com/kcodec/kcodec/wire"
)

// options are the arguments of decode. At most one of requests, response, body, blob and records is set.
type options struct {
	requests, responses string // files

	response   wire.Response
	body, blob wire.Message
	records    bool
	version    int16
	topic      string

	file, form string
	secrets    bool
}

func parseOptions(args []string) (*options, error) {
	o := &options{version: -1}
	flags := flag.NewFlagSet("decode", flag.ContinueOnError)
	flags.StringVar(&o.requests, "requests", "", "")
	flags.StringVar(&o.responses, "responses", "", "")
	flags.Func("response", "", func(name string) (err error) { o.response, err = findResponse(name); return err })
	flags.Func("body", "", func(name string) (err error) { o.body, err = findMessage(name, bodies()); return err })
	flags.Func("blob", "", func(name string) (err error) { o.blob, err = findMessage(name, blobs()); return err })
	flags.Func("version", "", o.setVersion)
	flags.BoolVar(&o.records, "records", false, "")
	flags.StringVar(&o.topic, "topic", "", "")
	flags.StringVar(&o.form, "input", "", "")
	flags.BoolVar(&o.secrets, "secrets", false, "")
	var err error
	if o.file, err = parseFlags(flags, args); err != nil {
		return nil, err
	}
	return o, o.check()
}

// parseFlags returns the one file among the arguments, if there is one. Flags may follow it.
func parseFlags(flags *flag.FlagSet, args []string) (file string, err error) {
	flags.SetOutput(io.Discard)
	for {
		switch err := flags.Parse(args); {
		case errors.Is(err, flag.ErrHelp):
			return "", err
		case err != nil:
			return "", usageError{err}
		case flags.NArg() == 0:
			return file, nil
		case file != "":
			return "", usagef("%s takes one file, but got %q and %q", flags.Name(), file, flags.Arg(0))
		}
		file, args = flags.Arg(0), flags.Args()[1:]
	}
}

// modes counts the flags that say what the input is.
func (o *options) modes() (n int) {
	for _, set := range []bool{o.requests != "", o.response != nil, o.body != nil, o.blob != nil, o.records} {
		if set {
			n++
		}
	}
	return n
}

func (o *options) check() error {
	switch needsVersion := o.response != nil || o.body != nil; {
	case (o.requests == "") != (o.responses == ""):
		return usagef("-requests and -responses go together: a response is read by its request")
	case o.modes() > 1:
		return usagef("give only one of -requests, -response, -body, -blob and -records")
	case o.requests != "" && o.file != "":
		return usagef("-requests and -responses name the files, so %q is one too many", o.file)
	case o.requests != "" && o.requests == o.responses:
		return usagef("-requests and -responses take different files; pass a dump of both directions without flags")
	case needsVersion && o.version < 0:
		return usagef("-response and -body need -version, which the bytes do not tell")
	case !needsVersion && o.version >= 0:
		return usagef("-version goes with -response or -body; other input has its own")
	case o.topic != "" && !o.records:
		return usagef("-topic goes with -records")
	case o.topic != "" && !slices.Contains(render.InternalTopics, o.topic):
		return usagef("-topic is one of %s, not %q", strings.Join(render.InternalTopics, ", "), o.topic)
	case o.form != "" && o.form != "raw" && o.form != "hex":
		return usagef("-input is raw or hex, not %q", o.form)
	}
	return nil
}

func (o *options) setVersion(text string) error {
	n, err := strconv.Atoi(strings.TrimPrefix(text, "v"))
	if err != nil || n < 0 || n > math.MaxInt16 {
		return errors.New("want a number from 0 to 32767")
	}
	o.version = int16(n)
	return nil
}
