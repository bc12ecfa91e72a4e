package records

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"contextbench/internal/spool"
)

// holdsDocuments reports whether a column chunk is one of long strings that streamChunk can read.
//
// pyarrow ends a page only after 1,024 values, so a page of contexts can be the whole file, and the Parquet library
// needs several times a page's size in memory.
func holdsDocuments(chunk *format.ColumnMetaData) bool {
	codecs := []format.CompressionCodec{format.Uncompressed, format.Snappy, format.Gzip, format.Zstd}
	encodings := []format.Encoding{
		format.Plain, format.RLEDictionary, format.DeltaLengthByteArray,
		format.PlainDictionary,       //nolint:staticcheck // older files have it
		format.RLE, format.BitPacked, // for levels
	}
	return chunk.Type == format.ByteArray &&
		chunk.TotalUncompressedSize > max(1<<20, 2<<10*chunk.NumValues) &&
		slices.Contains(codecs, chunk.Codec) &&
		!slices.ContainsFunc(chunk.Encoding, func(e format.Encoding) bool { return !slices.Contains(encodings, e) })
}

// A chunkStream reads a column chunk of strings one value at a time. Its dictionary waits in a temporary file.
// It runs under [guard], which reports an index that a damaged page puts out of range.
type chunkStream struct {
	column     *parquet.Column
	codec      format.CompressionCodec
	send       func([]parquet.Value) error
	dictionary *spool.Spool[[]byte]
	entries    []spool.Ref
	text       []byte
}

func streamChunk(
	file io.ReaderAt, column *parquet.Column, chunk *format.ColumnMetaData, send func([]parquet.Value) error,
) (err error) {
	c := chunkStream{column: column, codec: chunk.Codec, send: send}
	if c.dictionary, err = spool.New[[]byte](); err != nil {
		return err
	}
	defer c.dictionary.Close()
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset > 0 {
		start = chunk.DictionaryPageOffset
	}
	for end := start + chunk.TotalCompressedSize; start < end; {
		var header format.PageHeader
		rest := io.NewSectionReader(file, start, end-start)
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(rest)).Decode(&header); err != nil {
			return damaged(err)
		}
		headerSize, _ := rest.Seek(0, io.SeekCurrent)
		if header.CompressedPageSize < 0 {
			return damaged(errors.New("a page has a negative size"))
		}
		page := io.NewSectionReader(rest, headerSize, int64(header.CompressedPageSize))
		if err := c.readPage(&header, page); err != nil {
			return damaged(err)
		}
		start += headerSize + page.Size()
	}
	return nil
}

// damaged keeps a page that ends too soon from passing for the end of the column.
func damaged(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (c *chunkStream) readPage(header *format.PageHeader, page *io.SectionReader) error {
	if header.CRC != 0 {
		sum := crc32.NewIEEE()
		if _, err := io.Copy(sum, io.NewSectionReader(page, 0, page.Size())); err != nil {
			return err
		} else if sum.Sum32() != uint32(header.CRC) {
			return errors.New("a page does not match its checksum")
		}
	}
	// In version 2 the levels come uncompressed before the values, and the header gives their sizes.
	v1, v2, codec := header.DataPageHeader.V, header.DataPageHeaderV2.V, c.codec
	if v2.IsCompressed.Valid && !v2.IsCompressed.V {
		codec = format.Uncompressed
	}
	levelsSize := int64(v2.RepetitionLevelsByteLength) + int64(v2.DefinitionLevelsByteLength)
	decompressed, err := decompress(codec, io.NewSectionReader(page, levelsSize, page.Size()-levelsSize))
	if err != nil {
		return err
	}
	defer decompressed.Close()
	r := &io.LimitedReader{
		R: bufio.NewReaderSize(decompressed, bufferSize), N: int64(header.UncompressedPageSize) - levelsSize,
	}

	levels := func(most int, v2Size int32) (encoded []byte, err error) {
		switch {
		case header.Type == format.DataPageV2:
			encoded, err = io.ReadAll(io.LimitReader(page, int64(v2Size)))
		case most > 0:
			encoded, err = c.readString(r)
		}
		if most == 0 || err != nil {
			return nil, err
		}
		return (&rle.Encoding{BitWidth: bits.Len(uint(most))}).DecodeLevels(nil, encoded)
	}
	count, encoding := v1.NumValues, v1.Encoding
	switch header.Type {
	case format.DictionaryPage:
		return c.readDictionary(r, header.DictionaryPageHeader.V.NumValues)
	case format.DataPageV2:
		count, encoding = v2.NumValues, v2.Encoding
	}
	repetitions, err := levels(c.column.MaxRepetitionLevel(), v2.RepetitionLevelsByteLength)
	if err != nil {
		return err
	}
	definitions, err := levels(c.column.MaxDefinitionLevel(), v2.DefinitionLevelsByteLength)
	if err != nil {
		return err
	}
	next, err := c.strings(r, encoding, int64(count))
	if err != nil {
		return err
	}
	return c.sendValues(int(count), repetitions, definitions, next)
}

func (c *chunkStream) sendValues(count int, repetitions, definitions []byte, next func() ([]byte, error)) error {
	for i := range count {
		var value parquet.Value
		var repetition, definition int
		if c.column.MaxRepetitionLevel() > 0 {
			repetition = int(repetitions[i])
		}
		if c.column.MaxDefinitionLevel() > 0 {
			definition = int(definitions[i])
		}
		if definition == c.column.MaxDefinitionLevel() {
			text, err := next()
			if err != nil {
				return err
			}
			value = parquet.ByteArrayValue(text)
		}
		if err := c.send([]parquet.Value{value.Level(repetition, definition, c.column.Index())}); err != nil {
			return err
		}
	}
	return nil
}

// strings returns a function that gives a data page's strings in turn.
func (c *chunkStream) strings(r *io.LimitedReader, e format.Encoding, count int64) (func() ([]byte, error), error) {
	switch e {
	case format.Plain:
		return func() ([]byte, error) { return c.readString(r) }, nil
	case format.DeltaLengthByteArray:
		return c.stringsAfterLengths(r, count)
	}
	encoded, err := io.ReadAll(io.LimitReader(r, MaxSize))
	if err != nil {
		return nil, err
	}
	indexes, err := new(rle.DictionaryEncoding).DecodeInt32(nil, encoded)
	return func() ([]byte, error) {
		entry := c.entries[indexes[0]]
		indexes = indexes[1:]
		return c.dictionary.Get(entry)
	}, err
}

// stringsAfterLengths reads a page that holds all the lengths, and then the strings up to its end.
func (c *chunkStream) stringsAfterLengths(r *io.LimitedReader, count int64) (func() ([]byte, error), error) {
	start := r.N
	head, err := io.ReadAll(io.LimitReader(r, bufferSize+5*count)) // more than the lengths can take
	if err != nil {
		return nil, err
	}
	lengths, err := new(delta.BinaryPackedEncoding).DecodeInt32(nil, head)
	if err != nil {
		return nil, err
	}
	for _, length := range lengths {
		start -= int64(length)
	}
	texts := io.MultiReader(bytes.NewReader(head[start:]), r)
	return func() ([]byte, error) {
		length := lengths[0]
		lengths = lengths[1:]
		return c.readBytes(texts, uint32(length))
	}, nil
}

func (c *chunkStream) readDictionary(r io.Reader, count int32) error {
	for range count {
		text, err := c.readString(r)
		if err != nil {
			return err
		}
		entry, err := c.dictionary.Add(text)
		if err != nil {
			return err
		}
		c.entries = append(c.entries, entry)
	}
	return nil
}

// readString reads a length and as many bytes, which are valid until the next call.
func (c *chunkStream) readString(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.LittleEndian, &size); err != nil {
		return nil, err
	}
	return c.readBytes(r, size)
}

func (c *chunkStream) readBytes(r io.Reader, size uint32) ([]byte, error) {
	if size > MaxSize {
		return nil, errTooLarge
	}
	c.text = slices.Grow(c.text[:0], int(size))[:size]
	_, err := io.ReadFull(r, c.text)
	return c.text, err
}

func decompress(codec format.CompressionCodec, data *io.SectionReader) (io.ReadCloser, error) {
	switch {
	case codec == format.Uncompressed || data.Size() == 0:
		return io.NopCloser(data), nil
	case codec == format.Snappy:
		return io.NopCloser(&snappyReader{block: data}), nil
	case codec == format.Gzip:
		return gzip.NewReader(data)
	}
	decoder, err := zstd.NewReader(data, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, fmt.Errorf("zstd: %w", err)
	}
	return decoder.IOReadCloser(), nil
}
