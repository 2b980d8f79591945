//! Sessions and audit records are mostly the same field names, and transactions name the same
//! programs, so SQLite keeps them compressed.
//!
//! Each is its length as four bytes, little-endian, and then one LZ4 block.

use lz4_flex::block;

/// It is part of the ledger's format, and never changes.
const DICTIONARY: &[u8] = include_bytes!("dictionary.bin");
/// No byte of a block stands for more than this many.
const LARGEST_RATIO: usize = 255;

pub(super) fn compress(plain: &[u8]) -> Vec<u8> {
    block::compress_prepend_size_with_dict(plain, DICTIONARY)
}

/// `None` if it is damaged.
pub(super) fn decompress(stored: &[u8]) -> Option<Vec<u8>> {
    let (length, block) = block::uncompressed_size(stored).ok()?;
    let length = length.min(block.len().saturating_mul(LARGEST_RATIO));
    block::decompress_with_dict(block, length, DICTIONARY).ok()
}
