package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/text/savedtext"
	"rig.internal/launcher/pricing"
)

const (
	// maxBodyBytes has room for a request's prompts and history at their own limits.
	maxBodyBytes = 32 << 20
	// maxBodiesBytes bounds the bodies that are being read at once. Others wait,
	// for up to bodyWait.
	maxBodiesBytes = 64 << 20
	bodyWait       = 30 * time.Second
	// smallBody is no more than a connection costs anyway, so it never waits.
	smallBody = maxHeaderBytes
	// maxEntries bounds each array and object, as an empty entry takes ten
	// times its bytes once it is decoded.
	maxEntries = 100_000
)

var errTooLarge = refuse(http.StatusRequestEntityTooLarge,
	"the body is over the limit of %d MiB; put the bulk in a file for the agent to read", maxBodyBytes>>20)

// readBody decodes a request's JSON object; an empty body is an empty object.
// It counts against maxBodiesBytes until release is called.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request, into any) (release func(), err error) {
	// Only a client that has shown that it sends takes up room.
	var body bytes.Buffer
	release, limited := func() {}, http.MaxBytesReader(w, r.Body, maxBodyBytes)
	_, err = body.ReadFrom(io.LimitReader(limited, smallBody+1))
	if err == nil && body.Len() > smallBody {
		if release, err = s.reserveBody(r); err != nil {
			return nil, err
		}
		body.Grow(int(min(max(r.ContentLength, 0), maxBodyBytes)))
		_, err = body.ReadFrom(limited)
	}
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		err = errTooLarge
	case err != nil:
		err = fmt.Errorf("cannot read the body: %w", err)
	default:
		err = decodeBody(body.Bytes(), into)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (s *Server) reserveBody(r *http.Request) (release func(), err error) {
	size := min(r.ContentLength, maxBodyBytes)
	if size < 0 { // it is sent in chunks
		size = maxBodyBytes
	}
	ctx, cancel := context.WithTimeout(r.Context(), bodyWait)
	defer cancel()
	if s.bodies.Acquire(ctx, size) != nil {
		return nil, refuse(http.StatusServiceUnavailable, "other requests take up the %d MiB that bodies may have at once; try again later", maxBodiesBytes>>20)
	}
	return func() { s.bodies.Release(size) }, nil
}

// checkCounts reads a body's tokens and keeps none. It leaves bad JSON for the decoder to explain.
func checkCounts(body []byte) error {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for {
		if _, err := tokens.ReadToken(); err != nil {
			return nil
		}
		kind, count := tokens.StackIndex(tokens.StackDepth())
		if kind == '{' {
			count /= 2 // a name and a value
		}
		if count > maxEntries {
			return fmt.Errorf("%.100s has over %d entries; send fewer", cmp.Or(fieldAt(tokens.StackPointer().Parent()), "the body"), maxEntries)
		}
	}
}

func fieldAt(pointer jsontext.Pointer) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(pointer), "/"), "/", ".")
}

func decodeBody(body []byte, into any) error {
	if body = savedtext.StripBOM(body); len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	if err := checkCounts(body); err != nil {
		return err
	}
	// JavaScript that cuts a string in mid-character sends half a surrogate pair.
	err := json.Unmarshal(body, into, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("the body is not valid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	field := fieldAt(semantic.JSONPointer)
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("%.100q is no field of this request; remove it, or check its spelling", field)
	case field == "":
		return errors.New("the body must be a JSON object")
	}
	return fmt.Errorf("%.100s must be %s", field, jsonKind(semantic.GoType))
}

func jsonKind(t reflect.Type) string {
	if t == reflect.TypeFor[pricing.USD]() {
		return "a number of dollars"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}
