// Kcodec prints captured Kafka traffic as JSON, and turns that JSON back into bytes.
//
// Usage:
//
//	kcodec decode [flags] [file]
//	kcodec encode [flags] [file]
//	kcodec apis
//
// Decode reads request frames, as raw bytes or as hex, or both directions of a connection as
// Wireshark and tshark dump them, and prints one JSON object a frame. Its flags select two files of
// requests and responses, responses alone, a bare body, a blob or a record set; "kcodec help" lists
// them. Encode is its inverse. Apis lists the APIs and versions that it knows.
//
// The exit code is 0 if all was read, 1 if the input is damaged or unreadable, and 2 for wrong usage.
//
// This package has the flags and the order of the output. The packages under internal read hex
// (dump), split the input (stream, frame), pair responses (pairing), open member data (blob), write
// JSON (render), read it back (parse), and decide what is hidden (secret).
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
)

const usage = `usage: kcodec decode [flags] [file]   print captured bytes as JSON, one object a line
       kcodec encode [flags] [file]   turn such JSON back into bytes
       kcodec apis                    list the APIs and versions that are known

decode reads the file, or standard input, as raw bytes or as hex (plain, xxd, hexdump -C,
Wireshark). Without flags it expects request frames, each with its 4-byte size, or both
directions of a connection: the hex dump of Wireshark's Follow TCP Stream, or the output of
"tshark -r FILE -q -z follow,tcp,raw,0".

  -requests FILE -responses FILE
                  both directions of a connection; each request is followed by its response
  -response API   response frames of this API, by name or key; needs -version
  -body MESSAGE   one body without size or header, such as JoinGroupRequest; needs -version
  -version N      the version of the body, or of the request that was answered
  -blob NAME      subscription, assignment, or another blob that "kcodec apis" lists
  -records        a record set, as in a Fetch response or a log segment
  -topic NAME     with -records: decode the keys and values of __consumer_offsets,
                  __transaction_state, __share_group_state or __cluster_metadata
  -input FORM     raw or hex, where the guess is wrong
  -secrets        show passwords, tokens and other secrets, which are masked otherwise

encode reads the file, or standard input. It writes frames or record batches as raw bytes. It writes
both directions of a connection as a hex dump that decode reads, unless you name a file for each.

  -requests FILE -responses FILE
                  write each direction to its own file
  -body           the objects are bodies without size or header, as decode -body prints them
  -blob           the objects are blobs, as decode -blob prints them
  -output FORM    raw or hex; a terminal gets hex
`

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported means that the damage has been described already.
var errReported = errors.New("the input is damaged")

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) (exitCode int) {
	err := dispatch(args, stdin, stdout, stderr)
	if errors.Is(err, flag.ErrHelp) {
		_, err = io.WriteString(stdout, usage)
	}
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(usageError)):
		printLine(stderr, err.Error())
		fmt.Fprintf(stderr, "\n%s", usage)
		return 2
	case !errors.Is(err, errReported):
		printLine(stderr, err.Error())
	}
	return 1
}

func dispatch(args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	if len(args) == 0 {
		return usagef("no command")
	}
	switch args[0] {
	case "decode":
		o, err := parseOptions(args[1:])
		if err != nil {
			return err
		}
		return decode(o, stdin, stdout, stderr)
	case "encode":
		o, err := parseEncodeOptions(args[1:])
		if err != nil {
			return err
		}
		return encode(o, stdin, stdout)
	case "apis":
		if len(args) > 1 {
			return usagef("apis takes no arguments")
		}
		return listAPIs(stdout)
	case "help", "-h", "-help", "--help":
		return flag.ErrHelp
	}
	return usagef("unknown command %q", args[0])
}
