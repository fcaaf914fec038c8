//! BERT's forward pass, over several texts laid end to end. The kernels pick the CPU's vector
//! instructions when they run.

use std::ops::Range;

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::{Matrix, NdTensorView};
use rten_vecmath::{Gelu, Softmax, Sum, SumSquareSub};

use crate::ModelError;
use crate::catalog::{HEADS, WIDTH};
use crate::weights::Weights;

const HEAD_WIDTH: usize = WIDTH / HEADS;
const INNER_WIDTH: usize = 4 * WIDTH;
/// Every matrix is a whole number of these.
const SLAB_VALUES: usize = 48 * INNER_WIDTH;

struct Pass {
    weights: Weights,
    gemm: GemmExecutor,
    /// Some rows of a matrix, which are used while they are still in the CPU's cache.
    slab: Vec<f32>,
}

/// Each text's mean token, at unit length.
pub(crate) fn encode(
    weights: Weights,
    layers: usize,
    texts: &[Vec<u32>],
) -> Result<Vec<Vec<f32>>, ModelError> {
    let mut pass = Pass { weights, gemm: GemmExecutor::new(), slab: vec![0.0; SLAB_VALUES] };
    let ends = texts
        .iter()
        .scan(0, |end, text| Some(std::mem::replace(end, *end + text.len() * WIDTH)..*end));
    let (spans, mut state) = (Vec::from_iter(ends), pass.embeddings(texts)?);
    for layer in 0..layers {
        state = pass.layer(&format!("encoder.layer.{layer}"), &state, &spans)?;
    }
    let pooled = |span: Range<usize>| {
        let mut sum = vec![0.0; WIDTH];
        state[span].chunks(WIDTH).for_each(|token| add(&mut sum, token));
        let length = sum.iter().map(|it| it * it).sum::<f32>().sqrt();
        let unit = length.is_normal().then(|| sum.iter().map(|it| it / length).collect());
        unit.ok_or_else(|| ModelError::broken("its output is not a number"))
    };
    spans.into_iter().map(pooled).collect()
}

impl Pass {
    fn embeddings(&mut self, texts: &[Vec<u32>]) -> Result<Vec<f32>, ModelError> {
        let (mut state, mut word) = (Vec::new(), [0.0; WIDTH]);
        let kind = self.vector("embeddings.token_type_embeddings.weight", WIDTH)?;
        for text in texts {
            let mut tokens =
                self.vector("embeddings.position_embeddings.weight", text.len() * WIDTH)?;
            for (token, id) in tokens.chunks_mut(WIDTH).zip(text) {
                self.weights.read(
                    "embeddings.word_embeddings.weight",
                    *id as usize * WIDTH,
                    &mut word,
                )?;
                add(token, &word);
                add(token, &kind);
            }
            state.extend(tokens);
        }
        self.normalised("embeddings", state)
    }

    fn layer(
        &mut self,
        name: &str,
        input: &[f32],
        spans: &[Range<usize>],
    ) -> Result<Vec<f32>, ModelError> {
        let [query, key, value] = ["query", "key", "value"]
            .map(|it| self.linear(&format!("{name}.attention.self.{it}"), input, (WIDTH, WIDTH)));
        let (projections, mut mixed) = ([query?, key?, value?], vec![0.0; input.len()]);
        for span in spans {
            self.attend(
                projections.each_ref().map(|it| &it[span.clone()]),
                &mut mixed[span.clone()],
            )?;
        }
        let mut attended =
            self.linear(&format!("{name}.attention.output.dense"), &mixed, (WIDTH, WIDTH))?;
        add(&mut attended, input);
        let attended = self.normalised(&format!("{name}.attention.output"), attended)?;

        let mut inner =
            self.linear(&format!("{name}.intermediate.dense"), &attended, (WIDTH, INNER_WIDTH))?;
        Gelu {}.map_mut(&mut inner);
        let mut output =
            self.linear(&format!("{name}.output.dense"), &inner, (INNER_WIDTH, WIDTH))?;
        add(&mut output, &attended);
        self.normalised(&format!("{name}.output"), output)
    }

    /// Self-attention within one text.
    fn attend(&self, projections: [&[f32]; 3], output: &mut [f32]) -> Result<(), ModelError> {
        let tokens = output.len() / WIDTH;
        let (mut scores, mut mixed) = (vec![0.0; tokens * tokens], vec![0.0; tokens * HEAD_WIDTH]);
        for columns in (0..HEADS).map(|head| head * HEAD_WIDTH..(head + 1) * HEAD_WIDTH) {
            let [query, key, value] = projections.map(|it| {
                NdTensorView::from_data([tokens, WIDTH], it).slice((.., columns.clone()))
            });
            let scaled =
                GemmOptions { alpha: 1.0 / (HEAD_WIDTH as f32).sqrt(), ..GemmOptions::default() };
            self.multiply(query, key.transposed(), scaled, &mut scores)?;
            for row in scores.chunks_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            self.multiply(
                NdTensorView::from_data([tokens, tokens], &scores[..]),
                value,
                GemmOptions::default(),
                &mut mixed,
            )?;
            for (token, part) in output.chunks_mut(WIDTH).zip(mixed.chunks(HEAD_WIDTH)) {
                token[columns.clone()].copy_from_slice(part);
            }
        }
        Ok(())
    }

    fn linear(
        &mut self,
        name: &str,
        input: &[f32],
        (from, to): (usize, usize),
    ) -> Result<Vec<f32>, ModelError> {
        let (tokens, bias) = (input.len() / from, self.vector(&format!("{name}.bias"), to)?);
        // The kernels read their left matrix as it lies, and first rearrange the right one. So the weights go left.
        let input = NdTensorView::from_data([tokens, from], input);
        let input = self.gemm.prepack_b(input.transposed());
        let (name, rows) = (format!("{name}.weight"), self.slab.len() / from);
        let mut transposed = vec![0.0; to * tokens];
        for (first, output) in (0..to).step_by(rows).zip(transposed.chunks_mut(rows * tokens)) {
            self.weights.read(&name, first * from, &mut self.slab)?;
            let slab = GemmInputA::Unpacked(NdTensorView::from_data([rows, from], &self.slab[..]));
            self.gemm
                .gemm(output, slab, GemmInputB::Packed(&input), GemmOptions::default())
                .map_err(ModelError::broken)?;
        }
        let mut output = vec![0.0; tokens * to];
        for (token, values) in output.chunks_mut(to).enumerate() {
            let column = transposed[token..].iter().step_by(tokens);
            for ((value, product), bias) in values.iter_mut().zip(column).zip(&bias) {
                *value = product + bias;
            }
        }
        Ok(output)
    }

    fn normalised(&mut self, name: &str, mut state: Vec<f32>) -> Result<Vec<f32>, ModelError> {
        let (gain, bias) = (
            self.vector(&format!("{name}.LayerNorm.weight"), WIDTH)?,
            self.vector(&format!("{name}.LayerNorm.bias"), WIDTH)?,
        );
        for token in state.chunks_mut(WIDTH) {
            let mean = Sum::new(token).dispatch() / WIDTH as f32;
            let shrink =
                1.0 / (SumSquareSub::new(token, mean).dispatch() / WIDTH as f32 + 1e-12).sqrt();
            for ((it, gain), bias) in token.iter_mut().zip(&gain).zip(&bias) {
                *it = (*it - mean) * shrink * gain + bias;
            }
        }
        Ok(state)
    }

    fn multiply(
        &self,
        left: Matrix<'_>,
        right: Matrix<'_>,
        options: GemmOptions<'_, f32, f32, f32>,
        output: &mut [f32],
    ) -> Result<(), ModelError> {
        self.gemm
            .gemm(output, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), options)
            .map_err(ModelError::broken)
    }

    fn vector(&mut self, name: &str, length: usize) -> Result<Vec<f32>, ModelError> {
        let mut values = vec![0.0; length];
        self.weights.read(name, 0, &mut values).map(|()| values)
    }
}

fn add(to: &mut [f32], other: &[f32]) {
    to.iter_mut().zip(other).for_each(|(it, other)| *it += other);
}
