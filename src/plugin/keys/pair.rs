//! Generates an RSA key pair.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rsa::PrivateKey;
use rsa::pkcs1::{EncodeRsaPrivateKey, LineEnding};
use rsa::traits::PublicKeyParts;

use crate::model::{Context, Result};

const KEY_TYPE: &str = "ssh-rsa";

/// The private key as PKCS#1 PEM, and the public key as a line of `authorized_keys`.
///
/// As in Cloudify, neither ends with a newline: modules put them inside other text.
pub fn generate(bits: usize, comment: Option<&str>) -> Result<[String; 2]> {
    let key = PrivateKey::new(&mut getrandom::SysRng, bits).context(|| "cannot generate a key")?;
    let private = key.to_pkcs1_pem(LineEnding::LF).context(|| "cannot encode the key")?;
    let fields = [KEY_TYPE.into(), unsigned(&key.e_bytes()), unsigned(&key.n_bytes())];
    let wire = fields.map(|field| [&(field.len() as u32).to_be_bytes()[..], &field].concat());
    let public =
        format!("{KEY_TYPE} {} {}", BASE64_STANDARD.encode(wire.concat()), comment.unwrap_or_default());
    Ok([private.trim_end().to_owned(), public.trim_end().to_owned()])
}

/// SSH's integers have a sign bit (RFC 4251, section 5).
fn unsigned(big_endian: &[u8]) -> Vec<u8> {
    let sign: &[u8] = if big_endian.first().is_some_and(|first| *first >= 0x80) { &[0] } else { &[] };
    [sign, big_endian].concat()
}
