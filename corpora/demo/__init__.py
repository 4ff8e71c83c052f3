"""The demo's generated text world. Its languages borrow real codes and scripts, but only its English words are real."""
