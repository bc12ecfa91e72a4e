package records

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/snappy"
)

// snappyReach is how far back the usual Snappy encoders look.
const snappyReach = 64 << 10

var errOutOfReach = errors.New("the Snappy block cannot be streamed")

// A snappyReader streams a raw Snappy block, which libraries decode only whole. A block that looks further back than
// snappyReach, or is damaged, is left to the library after all.
type snappyReader struct {
	block     *io.SectionReader
	in        *bufio.Reader
	left      uint64 // bytes yet to be decoded
	out       []byte // the last bytes decoded
	unread    []byte // the end of out
	delivered int
}

func (s *snappyReader) Read(p []byte) (int, error) {
	if len(s.unread) == 0 && s.decodeMore() != nil {
		if err := s.decodeWhole(); err != nil {
			return 0, err
		}
	}
	if len(s.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(p, s.unread)
	s.unread, s.delivered = s.unread[n:], s.delivered+n
	return n, nil
}

func (s *snappyReader) decodeWhole() error {
	block, err := io.ReadAll(io.NewSectionReader(s.block, 0, s.block.Size()))
	if err != nil {
		return err
	}
	whole, err := snappy.Decode(nil, block)
	if err != nil {
		return err
	}
	s.left, s.unread = 0, whole[s.delivered:]
	return nil
}

func (s *snappyReader) decodeMore() (err error) {
	if s.in == nil {
		s.in = bufio.NewReaderSize(s.block, bufferSize)
		if s.left, err = binary.ReadUvarint(s.in); err != nil {
			return err
		}
	}
	s.out = slices.Delete(s.out, 0, max(len(s.out)-snappyReach, 0))
	start := len(s.out)
	for s.left > 0 && len(s.out) < 4*snappyReach {
		if err := s.decodeElement(); err != nil {
			return err
		}
	}
	s.unread = s.out[start:]
	return nil
}

// decodeElement appends a literal, or a copy of earlier output. The low two bits of its first byte say which.
func (s *snappyReader) decodeElement() error {
	tag, err := s.in.ReadByte()
	if err != nil {
		return err
	}
	length, offset := uint64(tag>>2), uint64(0)
	switch tag & 3 {
	case 0:
		if length >= 60 {
			length, err = s.number(int(length - 59))
		}
	case 1:
		offset, err = s.number(1)
		length, offset = length&7+3, offset|uint64(tag>>5)<<8
	case 2:
		offset, err = s.number(2)
	case 3:
		offset, err = s.number(4)
	}
	if length++; err != nil || length > min(s.left, MaxSize) || offset > uint64(len(s.out)) || tag&3 != 0 && offset == 0 {
		return errOutOfReach
	}
	s.left -= length
	start := len(s.out)
	s.out = slices.Grow(s.out, int(length))[:start+int(length)]
	if offset == 0 {
		_, err = io.ReadFull(s.in, s.out[start:])
		return err
	}
	for at := start; at < len(s.out); { // a copy may overlap its own output
		at += copy(s.out[at:], s.out[start-int(offset):at])
	}
	return nil
}

// number reads a little-endian number of size bytes.
func (s *snappyReader) number(size int) (n uint64, err error) {
	for i := range size {
		b, err := s.in.ReadByte()
		if err != nil {
			return 0, err
		}
		n |= uint64(b) << (8 * i)
	}
	return n, nil
}
