//! JSON lists and objects that keep their parts as they are until they are written.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

/// `object! { key: value, ... }`, where each value may be of its own type.
macro_rules! object {
    (@fields) => { () };
    (@fields $key:ident: $value:expr $(, $keys:ident: $values:expr)*) => {
        (stringify!($key), $value, object!(@fields $($keys: $values),*))
    };
    ($($key:ident: $value:expr),+ $(,)?) => {
        $crate::cli::topology_json::lazy::Object(object!(@fields $($key: $value),+))
    };
}
pub(super) use object;

pub struct Object<F>(pub F);

/// Either `()`, or a key, its value and the fields after it.
trait Fields {
    fn write<M: SerializeMap>(&self, object: &mut M) -> Result<(), M::Error>;
}

impl Fields for () {
    fn write<M: SerializeMap>(&self, _: &mut M) -> Result<(), M::Error> {
        Ok(())
    }
}

impl<V: Serialize, Rest: Fields> Fields for (&'static str, V, Rest) {
    fn write<M: SerializeMap>(&self, object: &mut M) -> Result<(), M::Error> {
        let (key, value, rest) = self;
        object.serialize_entry(key, value)?;
        rest.write(object)
    }
}

impl<F: Fields> Serialize for Object<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        self.0.write(&mut object)?;
        object.end()
    }
}

/// A list of what an iterator gives.
pub struct Items<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Items<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// An object of the keys and values that an iterator gives.
pub struct Entries<I>(pub I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Entries<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}
