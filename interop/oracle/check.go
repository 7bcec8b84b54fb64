package oracle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/wire"
)

// A Tally counts what the checks have compared.
type Tally struct {
	Messages, Versions      int
	Values                  int // random ones, half made by each side
	Moved, MovedRefused     int // values encoded at a version next to their own
	Damaged, DamagedRefused int // bodies

	// OnlyWeRefused counts the moved values that Java encodes with neither field of a "replaces" pair.
	OnlyWeRefused int
}

func (t Tally) String() string {
	return fmt.Sprintf("%d versions of %d messages: %d values, %d at another version (%d refused, %d of them for a replaced field), %d damaged bodies (%d refused)",
		t.Versions, t.Messages, t.Values, t.Moved, t.MovedRefused, t.OnlyWeRefused, t.Damaged, t.DamagedRefused)
}

// A subject is a message at one version.
type subject struct {
	*Oracle
	m       wire.Message // reused throughout, as a program would reuse it
	version int16
}

// CheckMessage holds m's type against Java's class of the same name, at each of the versions, and
// returns the first disagreement at each. In every round, each side makes a random value, and:
//
//   - the other side must encode it to the same bytes, and decode those to the same value;
//   - at the versions next to its own, both must refuse it or give the same bytes;
//   - its bytes, damaged in several ways, must pass [Oracle.CheckBody].
func (o *Oracle) CheckMessage(m wire.Message, versions []int16, rounds int, tally *Tally) error {
	var errs []error
	for i, version := range versions {
		s := subject{o, m, version}
		near := versions[max(i-1, 0):min(i+2, len(versions))]
		for round := range rounds {
			if err := s.checkRound(round, near, tally); err != nil {
				errs = append(errs, fmt.Errorf("%s v%d, round %d: %w", m.Schema().Name, version, round, err))
				break
			}
		}
		tally.Versions++
	}
	if len(versions) > 0 {
		tally.Messages++
	}
	return errors.Join(errs...)
}

func (s subject) checkRound(round int, near []int16, tally *Tally) error {
	h := fnv.New32a()
	fmt.Fprint(h, s.m.Schema().Name, s.version, round)
	seed := uint64(h.Sum32())
	r := rand.New(rand.NewPCG(seed, 0))

	for _, check := range []func(uint64) ([]byte, error){s.checkOurValue, s.checkJavasValue} {
		body, err := check(seed)
		if err != nil {
			return err
		}
		tally.Values++

		for _, version := range near {
			if version == s.version {
				continue
			}
			refused, err := subject{s.Oracle, s.m, version}.checkEncoding()
			if losesReplaced(err) {
				tally.OnlyWeRefused++
			} else if err != nil && !losesErrorCode(err) {
				return fmt.Errorf("%x, encoded again at v%d: %w", body, version, err)
			}
			count(&tally.Moved, &tally.MovedRefused, refused)
		}

		for range damagesPerBody {
			refused, err := s.CheckBody(s.m, s.version, damage(r, body))
			if err != nil {
				return err
			}
			count(&tally.Damaged, &tally.DamagedRefused, refused)
		}
	}
	return nil
}

func count(all, refusals *int, refused bool) {
	*all++
	if refused {
		*refusals++
	}
}

func (s subject) question(op string) question {
	return question{Op: op, Message: s.m.Schema().Name, Version: s.version}
}

// checkOurValue leaves a random value of ours in s.m, and returns its bytes.
func (s subject) checkOurValue(seed uint64) ([]byte, error) {
	msgtest.Fill(s.m, s.version, int64(seed))
	body, err := s.m.AppendTo(nil, s.version)
	if err != nil {
		return nil, err
	}
	if _, err := s.checkEncoding(); err != nil {
		return nil, err
	}
	a, err := s.decodeInJava(body)
	if err != nil {
		return nil, err
	}
	if a.Refused != "" || a.Rest != 0 {
		return nil, fmt.Errorf("%x: Java leaves %d bytes; refusal: %q", body, a.Rest, a.Refused)
	}
	return body, s.checkValue(body, a.Value)
}

// checkJavasValue leaves a random value of Java's in s.m, and returns its bytes.
func (s subject) checkJavasValue(seed uint64) ([]byte, error) {
	q := s.question("random")
	q.Seed = seed
	a, err := s.ask(q)
	if err != nil {
		return nil, err
	}
	if rest, err := s.m.Decode(&s.decoder, a.Bytes, s.version); err != nil || len(rest) != 0 {
		return nil, errors.Join(fmt.Errorf("%x from Java: Decode leaves %d bytes", a.Bytes, len(rest)), err)
	}
	if err := s.checkValue(a.Bytes, a.Value); err != nil {
		return nil, err
	}
	if again, err := s.m.AppendTo(nil, s.version); err != nil || !bytes.Equal(again, a.Bytes) {
		return nil, errors.Join(fmt.Errorf("%x from Java is encoded again as %x", a.Bytes, again), err)
	}
	return a.Bytes, nil
}

func (s subject) decodeInJava(body []byte) (answer, error) {
	q := s.question("decode")
	q.Bytes = body
	return s.ask(q)
}

func (s subject) checkValue(body []byte, java object) error {
	if err := sameValue(valueOf(s.m), java); err != nil {
		return fmt.Errorf("%x: m%w", body, err)
	}
	return nil
}

// checkEncoding has both sides encode s.m.
func (s subject) checkEncoding() (refused bool, err error) {
	q := s.question("encode")
	q.Value = valueOf(s.m)
	a, err := s.ask(q)
	if err != nil {
		return false, err
	}
	body, refusal := s.m.AppendTo(nil, s.version)
	switch {
	case refusal != nil && a.Refused != "":
		return true, nil
	case refusal != nil:
		return true, fmt.Errorf("only AppendTo refuses: %w", refusal)
	case a.Refused != "":
		return false, fmt.Errorf("only Java refuses to encode %x: %s", body, a.Refused)
	case !bytes.Equal(body, a.Bytes):
		return false, fmt.Errorf("AppendTo gives %x, Java %x", body, a.Bytes)
	case s.m.EncodedSize(s.version) != len(body):
		return false, fmt.Errorf("EncodedSize is %d for %x", s.m.EncodedSize(s.version), body)
	}
	return false, nil
}

// losesReplaced reports whether err is AppendTo's refusal to drop one field of a "replaces" pair,
// such as a topic's name, while the other, such as its id, is unset.
func losesReplaced(err error) bool {
	return errors.Is(err, wire.ErrVersion) && strings.Contains(err.Error(), "which takes its place, is not set")
}

// losesErrorCode reports whether err is AppendTo's refusal to drop an error code, which Java drops.
func losesErrorCode(err error) bool {
	return errors.Is(err, wire.ErrVersion) && strings.Contains(err.Error(), "no field of this version has its error code")
}

// CheckBody decodes any bytes on both sides, on ours into m. It returns an error unless both
// refuse them, or both read the same value and leave the same number of bytes.
func (o *Oracle) CheckBody(m wire.Message, version int16, body []byte) (refused bool, err error) {
	s := subject{o, m, version}
	a, err := s.decodeInJava(body)
	if err != nil {
		return false, err
	}
	rest, refusal := m.Decode(&o.decoder, body, version)
	switch {
	case refusal != nil && (a.Refused != "" || o.release == Legacy && negativeTagCount(body, refusal)):
		return true, nil
	case refusal != nil:
		return false, fmt.Errorf("%x: only Decode refuses: %w", body, refusal)
	case a.Refused != "":
		return false, fmt.Errorf("%x: only Java refuses: %s", body, a.Refused)
	case len(rest) != a.Rest:
		return false, fmt.Errorf("%x: Decode leaves %d bytes, Java %d", body, len(rest), a.Rest)
	}
	return false, s.checkValue(body, a.Value)
}

// negativeTagCount reports whether err refuses a count of tags that is negative as an int32.
// The newest release refuses it too, where the legacy one reads it as no tags.
func negativeTagCount(body []byte, err error) bool {
	var e *wire.Error
	if !errors.As(err, &e) || !strings.HasSuffix(e.Field, "UnknownTags") {
		return false
	}
	count, size := binary.Uvarint(body[e.Offset:])
	return size == binary.MaxVarintLen32 && int32(count) < 0
}
