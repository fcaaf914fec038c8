//! What the benchmarks compare Heeded with: `peers search FILE` and `peers embed FOLDER TEXT`.

use std::path::Path;
use std::time::Instant;

use anyhow::{Error, Result, bail};
use rten_tensor::NdTensor;
use tantivy::collector::TopDocs;
use tantivy::query::BooleanQuery;
use tantivy::schema::{IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{Language, LowerCaser, SimpleTokenizer, Stemmer, StopWordFilter, TextAnalyzer};
use tantivy::{Index, TantivyDocument, Term, doc};

fn main() -> Result<()> {
    match Vec::from_iter(std::env::args().skip(1)).as_slice() {
        [task, file] if task == "search" => search(file.as_ref()),
        [task, folder, text] if task == "embed" => embed(folder.as_ref(), text),
        _ => bail!("usage: peers search FILE, or peers embed FOLDER TEXT"),
    }
}

/// The file has `[texts, questions]`. As in Heeded, words are stemmed, grammar is dropped, and ten hits are read back.
fn search(file: &Path) -> Result<()> {
    let (texts, questions): (Vec<String>, Vec<String>) = serde_json::from_slice(&std::fs::read(file)?)?;
    let grammar = "the a to before with never in and how do i".split(' ').map(String::from);
    let mut words = TextAnalyzer::builder(SimpleTokenizer::default())
        .filter(LowerCaser)
        .filter(StopWordFilter::remove(grammar))
        .filter(Stemmer::new(Language::English))
        .build();
    let indexing = TextFieldIndexing::default().set_tokenizer("words").set_index_option(IndexRecordOption::WithFreqs);
    let mut schema = Schema::builder();
    let field = schema.add_text_field("text", TextOptions::default().set_indexing_options(indexing).set_stored());
    let index = Index::create_from_tempdir(schema.build())?;
    index.tokenizers().register("words", words.clone());
    let mut writer = index.writer_with_num_threads(1, 500_000_000)?;
    for text in texts {
        writer.add_document(doc!(field => text))?;
    }
    writer.commit()?;

    let (searcher, mut times) = (index.reader()?.searcher(), Vec::new());
    for question in &questions {
        let (started, mut terms) = (Instant::now(), Vec::new());
        words.token_stream(question).process(&mut |word| terms.push(Term::from_field_text(field, &word.text)));
        let best = TopDocs::with_limit(10).order_by_score();
        for (_, hit) in searcher.search(&BooleanQuery::new_multiterms_query(terms), &best)? {
            searcher.doc::<TantivyDocument>(hit)?;
        }
        times.push(started.elapsed().as_secs_f64() * 1e3);
    }
    let warm = &times[100.min(times.len())..];
    println!("mean {:.2} ms", warm.iter().sum::<f64>() / warm.len() as f64);
    Ok(())
}

/// Embeds one text, as a hook would. The folder has an encoder's `model.onnx` and `tokenizer.json`.
fn embed(folder: &Path, text: &str) -> Result<()> {
    let tokenizer = tokenizers::Tokenizer::from_file(folder.join("tokenizer.json")).map_err(Error::msg)?;
    let encoded = tokenizer.encode(text, true).map_err(Error::msg)?;
    let ids = Vec::from_iter(encoded.get_ids().iter().filter(|id| **id != 0).map(|id| id.cast_signed()));
    let shape = [1, ids.len()];
    let model = rten::Model::load_file(folder.join("model.onnx"))?;
    let inputs = vec![
        (model.node_id("input_ids")?, NdTensor::from_data(shape, ids).into()),
        (model.node_id("attention_mask")?, NdTensor::full(shape, 1).into()),
        (model.node_id("token_type_ids")?, NdTensor::full(shape, 0).into()),
    ];
    println!("{} output", model.run(inputs, &model.output_ids()[..1], None)?.len());
    Ok(())
}
