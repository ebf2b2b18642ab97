"""Converts GloVe's text vectors to word2vec's text format, which has a header line."""

import argparse

from w2vcli.compat.gensim.models.keyedvectors import KeyedVectors


def get_glove_info(glove_file_name: str) -> tuple[int, int]:
    """The number of vectors, and their dimension."""
    vectors = KeyedVectors.load_word2vec_format(glove_file_name, no_header=True)
    return len(vectors), vectors.vector_size


def glove2word2vec(glove_input_file: str, word2vec_output_file: str) -> tuple[int, int]:
    """Returns the number of vectors, and their dimension."""
    vectors = KeyedVectors.load_word2vec_format(glove_input_file, no_header=True)
    vectors.save_word2vec_format(word2vec_output_file)
    return len(vectors), vectors.vector_size


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-i", "--input", required=True, help="GloVe's file")
    parser.add_argument("-o", "--output", required=True, help="the file to write")
    arguments = parser.parse_args()
    glove2word2vec(arguments.input, arguments.output)
