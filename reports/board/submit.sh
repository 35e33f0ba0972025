#!/usr/bin/env bash
# Submits the project's own entries again, after a change to their methods. `make board` runs it.
# SPEAKERBENCH_CORPORA must hold models/campplus.onnx. Its arguments go to every `submit`.
set -euo pipefail
board=$(dirname "$0")
flags=("$@")

enter() {
    speakerbench submit open-1 --out "$board" --overwrite --authors "The speakerbench project" \
        "${flags[@]}" --name "$@"
}

classic() {
    enter "$1" --vad "$2" --features "$3" --classifier "$4" "${@:5}" --training-data none --parameters 0 \
        --code "Built into speakerbench"
}

campplus() {
    enter "CAM++${1:+, $1}" --features 'onnx("models/campplus.onnx")' --classifier "$2" \
        --description "${3:+$3 }The weights are 3D-Speaker's speech_campplus_sv_zh_en_16k-common_advanced, from a third \
party's copy whose code adds a ReLU after the last layer. Expect other figures from pretrained(\"campplus\")." \
        --paper "Wang, Zheng, Chen, Cheng and Chen, 'CAM++', Interspeech 2023" \
        --code https://github.com/modelscope/3D-Speaker --licence Apache-2.0 \
        --training-data "unknown Chinese and English speech" --parameters 6907680
}

made_for="Made for speech at 8 kHz, and reconstructed from parts of the paper."
classic "Paper A: subbands, GMM" energy mfcc+sc+re gmm --description "Subband features beside MFCC. $made_for" \
    --paper "Hosseinzadeh and Krishnan (2008), doi:10.1155/2008/258184"
classic "Paper B: EMD VAD, GMM" emd_zffpr mfcc39 "gmm(components=64)" --description "A voice detector from EMD. $made_for" \
    --paper "Rudramurthy, Pathak, Prasad and Kumaraswamy (2014), doi:10.1515/jisys-2013-0089"
classic "Paper C: AR, Mahalanobis" energy "ar(first=7)" mahalanobis \
    --description "Autoregressive coefficients of a password, which these tasks lack. $made_for" \
    --paper "Novikov and Trubitsyn (2019), Journal of Science and Technology on Information Security"
classic "MFCC, GMM" energy mfcc gmm
classic "LPCC, GMM" energy lpcc gmm
classic "MFCC39, GMM-UBM" energy mfcc39 gmm_ubm
classic "MFCC39, VQ" energy mfcc39 vq
classic "MFCC39, LVQ" energy mfcc39 lvq
classic "MFCC39, Mahalanobis" energy mfcc39 mahalanobis
classic "MFCC39, LDA, cosine" energy mfcc39 "cosine(lda=true)"
classic "MFCC39, logistic regression" energy mfcc39 sklearn
classic robust robust robust robust --description "This project's own system, with no pretrained weights. \
Earlier designs were scored on the LibriSpeech probes, so those figures are a little optimistically biased."

campplus "" cosine
campplus centred "cosine(center=true)"
campplus LDA "cosine(lda=true)"
campplus PLDA plda
campplus Z-norm "cosine(center=true)+znorm"
campplus T-norm "cosine(center=true)+tnorm"
campplus S-norm "cosine(center=true)+snorm"
campplus AS-norm "cosine(center=true)+asnorm(top=18)" "AS-norm keeps half of the cohort."
campplus calibrated 'cosine(center=true)+snorm+calibrate(quality=("duration","cohort_mean"))'
campplus compensated compensated "This project's own back end. Earlier designs were scored on the two \
trial lists, so those figures are a little optimistically biased."
