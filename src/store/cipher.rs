//! Encryption at rest.
//!
//! A sealed value is a 24-byte nonce, then the XChaCha20-Poly1305 encryption of the content followed
//! by one byte that says whether the content is deflated.

use std::io::{Read, Write};

use chacha20poly1305::aead::{Aead, KeyInit};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::model::{Context, Error, Result};

const NONCE: usize = 24;
const DEFLATE_FROM: usize = 1024;
const PLAIN: u8 = 0;
const DEFLATED: u8 = 1;

pub struct Cipher(XChaCha20Poly1305);

impl Cipher {
    pub fn new(key: &str) -> Self {
        Self(XChaCha20Poly1305::new(&Sha256::digest(key.trim())))
    }

    pub fn seal(&self, content: &[u8]) -> Result<Vec<u8>> {
        let (mut packed, packing) = if content.len() < DEFLATE_FROM {
            (content.to_vec(), PLAIN)
        } else {
            let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
            let deflated = encoder.write_all(content).and_then(|()| encoder.finish());
            (deflated.context(|| "cannot compress a value")?, DEFLATED)
        };
        packed.push(packing);
        let nonce = random::<NONCE>()?;
        let encrypted = self.0.encrypt(&XNonce::from(nonce), packed.as_slice());
        Ok([&nonce, encrypted.map_err(|_| Error::new("cannot encrypt a value"))?.as_slice()].concat())
    }

    pub fn open(&self, sealed: &[u8]) -> Result<Vec<u8>> {
        let (nonce, encrypted) = sealed.split_first_chunk::<NONCE>().ok_or_else(damaged)?;
        let mut packed = self.0.decrypt(&XNonce::from(*nonce), encrypted).map_err(|_| damaged())?;
        if packed.pop() == Some(PLAIN) {
            return Ok(packed);
        }
        let mut content = Vec::new();
        DeflateDecoder::new(packed.as_slice()).read_to_end(&mut content).map_err(|_| damaged())?;
        Ok(content)
    }

    pub fn seal_json(&self, value: &impl Serialize) -> Result<Vec<u8>> {
        self.seal(&serde_json::to_vec(value).context(|| "cannot store a value")?)
    }

    pub fn open_json<T: DeserializeOwned>(&self, sealed: Vec<u8>) -> Result<T> {
        let json = self.open(&sealed)?;
        let mut reader = serde_json::Deserializer::from_slice(&json);
        // Whatever could be stored must open again. Its depth was limited where it came in.
        reader.disable_recursion_limit();
        T::deserialize(&mut reader).map_err(|_| damaged())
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
