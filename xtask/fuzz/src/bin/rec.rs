//! `.rec` files. The stream, the indexed reader and `verify` walk them in three ways, and must agree.
#![no_main]

use recfeed_fuzz::file;
use recordio::{Faces, Index, KeyBy, Reader, StreamReader, verify};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let path = file("a.rec", input);
    let streamed: Result<Vec<_>, _> = StreamReader::new(input).collect();
    let verified = verify(&path, recordio::Progress::NONE).unwrap();
    assert!(verified.lost_bytes <= input.len() as u64);
    if verified.problems.is_empty() {
        assert_eq!(verified.intact, streamed.as_ref().unwrap().len());
    }
    let saved = verified.into_images();
    (0..saved.len()).for_each(|index| drop(saved.read(index, &mut Vec::new()).unwrap().to_vec()));

    let _ = Index::build(&path, KeyBy::HeaderId, recordio::Progress::NONE);
    let reader = Reader::open(&path);
    assert_eq!(reader.is_ok(), streamed.is_ok());
    let (Ok(reader), Ok(streamed)) = (reader, streamed) else { return };
    assert_eq!(reader.len(), streamed.len());
    for (index, record) in streamed.iter().enumerate() {
        assert_eq!(reader.read(index, &mut Vec::new()).unwrap(), record);
        assert_eq!(reader.header(index).is_ok(), recordio::Header::unpack(record).is_ok());
    }
    let _ = Faces::detect(&reader).map(|faces| faces.groups(&reader));
});
