//! The JSON Schemas of the types that read or write themselves by hand.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{Failure, Json, RefDigest, Sha256, Token};

macro_rules! describe {
    ($($name:ident => $schema:tt,)+) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )+};
}

describe! {
    Token => { "type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9._:/#-]{0,199}$" },
    Sha256 => { "type": "string", "pattern": "^[0-9a-fA-F]{64}$" },
    RefDigest => { "type": "string", "pattern": "^[0-9a-fA-F]{16}$" },
    Json => { "description": "Any JSON, with no repeated key. Every digit of a number counts." },
    Failure => {
        "type": "object",
        "properties": {
            "ok": { "const": false },
            "code": { "type": "string", "description": "The stable name that programs match on." },
            "message": { "type": "string" },
            "hint": { "type": "string" }
        },
        "required": ["ok", "code", "message", "hint"]
    },
}
