//! The encoders that can be installed. Each is pinned, since what counts as relevant is calibrated
//! for it.

/// Both have BERT's uncased vocabulary, and these sizes.
pub(crate) const VOCABULARY: Pinned = Pinned {
    name: "vocab.txt",
    bytes: 231_508,
    sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
};
pub(crate) const WIDTH: usize = 384;
pub(crate) const HEADS: usize = 12;

pub(crate) struct Pinned {
    pub(crate) name: &'static str,
    pub(crate) bytes: u64,
    pub(crate) sha256: &'static str,
}

pub(crate) struct Encoder {
    pub(crate) repository: &'static str,
    pub(crate) commit: &'static str,
    /// Its name is the installed file's.
    pub(crate) weights: Pinned,
    pub(crate) layers: usize,
    /// What it was trained to see before a question, and before a passage.
    pub(crate) prefixes: [&'static str; 2],
    /// Brings the spread of its cosines to about 0.1.
    pub(crate) scale: f32,
    /// The cosine from which a passage bears on a question: by itself, and beside the other encoder.
    pub(crate) floors: [f32; 2],
}

/// The first knows better whether anything is relevant, and the second what is most so.
pub(crate) static ENCODERS: [Encoder; 2] = [
    Encoder {
        repository: "sentence-transformers/all-MiniLM-L6-v2",
        commit: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        weights: Pinned {
            name: "all-MiniLM-L6-v2.safetensors",
            bytes: 90_868_376,
            sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        },
        layers: 6,
        prefixes: ["", ""],
        scale: 1.0,
        floors: [0.24, 0.2],
    },
    Encoder {
        repository: "intfloat/e5-small-v2",
        commit: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
        weights: Pinned {
            name: "e5-small-v2.safetensors",
            bytes: 133_466_304,
            sha256: "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
        },
        layers: 12,
        prefixes: ["query: ", "passage: "],
        scale: 4.0,
        floors: [0.817, 0.8],
    },
];
