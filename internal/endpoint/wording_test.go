package endpoint

import (
	"strings"
	"testing"
)

func TestOverflowsAreToldFromOtherLimits(t *testing.T) {
	const overflowing = `Input length 9000 exceeds the maximum allowed input length of 8192 tokens.
		Input length 9000 is over the 8192 token capacity
		Your message is too lengthy for this model
		Prompt length 9000 is greater than max_seq_len 8192
		The request needs 9000 positions, but max_seq_len is 8192
		This model only supports up to 8192 tokens, and 9000 were given
		input length and max_tokens exceed context limit: 199000 + 8192 > 200000
		The input (9000 tokens) is longer than the model's context length (8192 tokens).
		Input tokens exceed the configured limit of 272000 tokens.
		Input validation error: 'inputs' tokens + 'max_new_tokens' must be <= 8192.
		the request exceeds the available context size, try increasing it
		Current length is 9000 while limit is 8192
		Maximum input length is 512 tokens
		Input too long: 9000 input tokens, limit is 8192 for this model
		Input is too long for requested model.
		Too many input tokens. Max input tokens: 8192
		too many tokens: total number of tokens in the prompt cannot exceed 4081
		Prompt has too many tokens
		Request payload size exceeds the limit: 20971520 bytes.
		Input text length should not exceed 12000
		Malformed input request: #/prompt: expected maxLength: 42000, actual: 50000
		Validation Error: prompt: length: 1..4096
		length limit exceeded
		Range of input length should be [1, 30720]
		Your request exceeded model token limit: 262144
		prompt token count of 9000 exceeds the limit of 8192
		Prompt exceeds max length
		context window exceeds limit
		Context size has been exceeded.
		This model's maximum prompt length is 131072 but the request contains 140000 tokens.
		Your input exceeds the context window of this model.
		The decoder prompt (length 9000) is longer than the maximum model length of 8192.
		Total tokens of image and text exceed max message tokens.
		Prompt 超长
		输入长度超过限制
		Invalid 'messages[0].content': string too long. Expected a string with maximum length 1048576
		Invalid 'messages[2].content[1].text': string too long. Expected a string with maximum length 1048576
		Invalid 'input[17].output': string too long. Expected a string with maximum length 10485760
		The conversation does not fit in the context window`
	const others = `max_tokens is too large: 99999. This model supports at most 16384 completion tokens.
		max_tokens: 99999 > 64000, which is the maximum allowed number of output tokens
		max_tokens must be greater than thinking.budget_tokens
		max_tokens: Input should be less than or equal to 8192
		temperature: Input should be less than or equal to 1
		Invalid 'user': string too long. Expected a string with maximum length 64
		Invalid 'messages[1].tool_calls[0].id': string too long. Expected a string with maximum length 40
		Invalid 'tools[0].function.name': string too long. Expected a string with maximum length 64
		Invalid 'tools[3].function.description': string too long. Expected a string with maximum length 1024
		Invalid 'input[4].name': string too long. Expected a string with maximum length 64
		Invalid 'input[0].content[1].image_url': string too long. Expected a string with maximum length 20971520
		Invalid 'metadata.content': string too long. Expected a string with maximum length 512
		The image has 9000 tokens, and at most 4096 are allowed
		Image and text tokens exceed the limit per minute
		工具名称超长
		输入 tokens 超过每分钟限制
		Invalid 'tools': array too long. Expected an array with maximum length 128
		Too many tokens, please wait before trying again.
		Limit of 100000 tokens per day exceeded
		This needs more credits: you asked for up to 9000 tokens, and can only afford 100
		messages.0.content.1.image.source: image exceeds 5 MB maximum
		A maximum of 4 blocks with cache_control may be provided.
		context deadline exceeded
		Max retries exceeded with url`
	for messages, want := range map[string]kind{overflowing: overflow, others: rejected} {
		for message := range strings.Lines(messages) {
			if got := classify(400, " invalid_request_error "+strings.ToLower(strings.TrimSpace(message))); got != want {
				t.Errorf("%q: kind %d, want %d", strings.TrimSpace(message), got, want)
			}
		}
	}
}
