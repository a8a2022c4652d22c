package reasons

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/provider/internal/intake"
)

// Read decodes an error answer of OpenAI, Anthropic, vLLM or a gateway, which the
// CLIs also quote. Its record is under "error" or, as older vLLM has it, at the
// top level. Failing that, the body is the message.
func Read(from Source, status int, body []byte) Error {
	var envelope struct {
		Error jsontext.Value `json:"error"`
	}
	if intake.DecodeAll(body, &envelope) && len(envelope.Error) > 0 {
		body = envelope.Error
	}
	var record struct {
		Type    string         `json:"type"`
		Code    jsontext.Value `json:"code"` // a name, or a copy of the status
		Param   jsontext.Value `json:"param"`
		Message string         `json:"message"`
		Details struct {
			Code string `json:"error_code"`
		} `json:"details"`
	}
	intake.Decode(body, &record)
	code := text(record.Code)
	// A gateway that has already sent 200 can only put the status in the record.
	if stated, err := strconv.Atoi(code); err == nil && status == http.StatusOK {
		status = stated
	}
	return Error{
		From:    from,
		Codes:   []string{record.Details.Code, code, record.Type},
		Status:  status,
		Message: cmp.Or(record.Message, text(body)),
		Param:   text(record.Param),
	}
}

// text is a JSON string's content, nothing for null, and anything else as it is.
func text(value []byte) string {
	var content string
	if intake.DecodeAll(value, &content) {
		return content
	}
	return string(value)
}
