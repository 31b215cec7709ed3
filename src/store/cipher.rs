//! Encryption at rest.
//!
//! A sealed value is a 24-byte nonce, then the XChaCha20-Poly1305 encryption of the content followed
//! by one byte that says whether the content is deflated.

use std::io::{self, BufWriter, Read, Write};

use chacha20poly1305::aead::{Aead, KeyInit};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::model::{Context, Error, Result};

const NONCE: usize = 24;
const DEFLATE_FROM: usize = 1024;
const MEASURED_FROM: usize = 1 << 18;
const PLAIN: u8 = 0;
const DEFLATED: u8 = 1;

pub struct Cipher(XChaCha20Poly1305);

impl Cipher {
    pub fn new(key: &str) -> Self {
        Self(XChaCha20Poly1305::new(&Sha256::digest(key.trim())))
    }

    pub fn seal(&self, content: &[u8]) -> Result<Vec<u8>> {
        self.seal_written(|packer| packer.write_all(content))
    }

    /// The JSON is never whole in memory: it may be as large as a state.
    pub fn seal_json(&self, value: &impl Serialize) -> Result<Vec<u8>> {
        self.seal_written(|packer| {
            let mut buffered = BufWriter::new(packer);
            serde_json::to_writer(&mut buffered, value)?;
            buffered.flush()
        })
    }

    fn seal_written(&self, write: impl FnOnce(&mut Packer) -> io::Result<()>) -> Result<Vec<u8>> {
        let mut packer = Packer::Plain(Vec::new());
        let packed = write(&mut packer).and_then(|()| packer.finish()).context(|| "cannot store a value")?;
        let nonce = random::<NONCE>()?;
        let encrypted = self.0.encrypt(&XNonce::from(nonce), packed.as_slice());
        drop(packed);
        Ok([&nonce, encrypted.map_err(|_| Error::new("cannot encrypt a value"))?.as_slice()].concat())
    }

    pub fn open(&self, sealed: &[u8]) -> Result<Vec<u8>> {
        let (nonce, encrypted) = sealed.split_first_chunk::<NONCE>().ok_or_else(damaged)?;
        let mut packed = self.0.decrypt(&XNonce::from(*nonce), encrypted).map_err(|_| damaged())?;
        if packed.pop() == Some(PLAIN) {
            return Ok(packed);
        }
        let inflated = || DeflateDecoder::new(packed.as_slice());
        let mut content = Vec::new();
        // Growing to the size of a large state would take three times its memory.
        if packed.len() >= MEASURED_FROM {
            let length = io::copy(&mut inflated(), &mut io::sink()).map_err(|_| damaged())?;
            content.reserve_exact(length.try_into().map_err(|_| damaged())?);
        }
        inflated().read_to_end(&mut content).map_err(|_| damaged())?;
        Ok(content)
    }

    pub fn open_json<T: DeserializeOwned>(&self, sealed: Vec<u8>) -> Result<T> {
        read_json(&self.open(&sealed)?)
    }
}

pub fn read_json<T: DeserializeOwned>(opened: &[u8]) -> Result<T> {
    let mut reader = serde_json::Deserializer::from_slice(opened);
    // Whatever could be stored must open again. Its depth was limited where it came in.
    reader.disable_recursion_limit();
    T::deserialize(&mut reader).map_err(|_| damaged())
}

/// Begins to deflate once there is enough to be worth it.
enum Packer {
    Plain(Vec<u8>),
    Deflating(DeflateEncoder<Vec<u8>>),
}

impl Packer {
    fn finish(self) -> io::Result<Vec<u8>> {
        let (mut packed, packing) = match self {
            Self::Plain(content) => (content, PLAIN),
            Self::Deflating(encoder) => (encoder.finish()?, DEFLATED),
        };
        packed.push(packing);
        Ok(packed)
    }
}

impl Write for Packer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(content) if content.len() + bytes.len() < DEFLATE_FROM => content.write(bytes),
            Self::Plain(content) => {
                let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
                encoder.write_all(content)?;
                *self = Self::Deflating(encoder);
                self.write(bytes)
            }
            Self::Deflating(encoder) => encoder.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|cause| Error::new(format!("cannot get random bytes: {cause}")))?;
    Ok(bytes)
}

fn damaged() -> Error {
    Error::new("a value in the database is damaged").help("restore `kedge.db` from a backup")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_of_any_size_opens_as_it_was_sealed() {
        let cipher = Cipher::new("key");
        let noise: String =
            (0..10_000_u32).map(|seed| hex::encode(Sha256::digest(seed.to_be_bytes()))).collect();
        assert!(cipher.seal(noise.as_bytes()).unwrap().len() > MEASURED_FROM);
        for length in [0, DEFLATE_FROM - 3, DEFLATE_FROM - 1, DEFLATE_FROM, 9_000, noise.len()] {
            let text = &noise[..length];
            assert_eq!(cipher.open(&cipher.seal(text.as_bytes()).unwrap()).unwrap(), text.as_bytes());
            assert_eq!(cipher.open_json::<String>(cipher.seal_json(&text).unwrap()).unwrap(), text);
        }
    }
}
