// Written by shaders/coefficients.py. Do not edit.

// pi / 4 as a 64-bit fraction.
const QUARTER_PI_u32 = vec2(0x2168c234u, 0xc90fdaa2u);

// log 2 with 85 bits after the point.
const LONG_LN_2_u32 = vec3(0x35793c76u, 0xfefa39efu, 0x00162e42u);
// Fractions of 64 and 32 bits.
const LOG10_E_u32 = vec2(0x9b9438cau, 0x6f2dec54u);
const HALF_LOG2_E_u32 = 0xb8aa3b29u;

const LOG2_E_f32: f32 = 1.442695f;
const LOG10_E_f32: f32 = 0.4342945f;
const LN_2_f32: f32 = 0.6931472f;
const TAU_f32: f32 = 6.2831855f;
const CBRT_2_f32: f32 = 1.2599211f;
const CBRT_4_f32: f32 = 1.587401f;
const ROUNDING_SHIFT_f32: f32 = 12582912.0f;
const LN_2_HI_f32: f32 = 0.69317627f;
const LN_2_LO_f32: f32 = -2.9088971e-05f;
const QUARTER_LN_2_HI_f32: f32 = 0.17329407f;
const QUARTER_LN_2_LO_f32: f32 = -7.272243e-06f;
const LOG10_2_HI_f32: f32 = 0.3010254f;
const LOG10_2_LO_f32: f32 = 4.605039e-06f;
const HALF_PI_HI_f32: f32 = 1.5707964f;
const HALF_PI_LO_f32: f32 = -4.371139e-08f;
const QUADRANT_1_f32: f32 = 1.5708008f;
const QUADRANT_2_f32: f32 = -4.4107437e-06f;
const QUADRANT_3_f32: f32 = -4.371139e-08f;
const PER_QUADRANT_f32: f32 = 0.63661975f;
const CENTRE_1_f32: f32 = 1.1892071f;
const CENTRE_1_LOG_ERROR_f32: f32 = -3.193418e-08f;
const CENTRE_2_f32: f32 = 1.4142135f;
const CENTRE_2_LOG_ERROR_f32: f32 = -1.7114271e-08f;
const CENTRE_3_f32: f32 = 1.6817929f;
const CENTRE_3_LOG_ERROR_f32: f32 = 1.4719606e-08f;

// 64 zeros and then the bits of 1 / (2 pi), in rows of 128, high word first.
fn turn_bits_f32(row: u32) -> vec4<u32> {
    var bits = vec4(0x00000000u, 0x00000000u, 0x28be60dbu, 0x9391054au);
    bits = select(bits, vec4(0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u), row > 0u);
    bits = select(bits, vec4(0x7f9458eau, 0xf7aef158u, 0x6dc91b8eu, 0x909374b8u), row > 1u);
    return bits;
}

// exp(x) = 1 + x + x^2 P(x); P is fitted on [-0.46, 0.46].
fn exp_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        0.5f, 0.16666667f, 0.04166604f,
        0.008333264f, 0.0013967818f, 0.00019928926f,
    );
}

// 2 atanh(s) = 2s + s^3 P(s^2); P is fitted on [0, 0.0295].
fn log_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        0.66666687f, 0.39988732f, 0.29582158f,
    );
}

// 2 atanh(t / 2) = t + t^3 P(t^2); P is fitted on [0, 0.0076].
fn precise_log_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        0.083333336f, 0.012499986f, 0.0022370995f,
    );
}

// sin(x) = x + x^3 P(x^2); P is fitted on [0, 0.62].
fn sin_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        -0.16666667f, 0.008333332f, -0.00019840074f,
        2.7248366e-06f,
    );
}

// cos(x) = 1 + x^2 P(x^2); P is fitted on [0, 0.62].
fn cos_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        -0.5f, 0.04166665f, -0.0013887576f,
        2.4462075e-05f,
    );
}

// asin(x) = x + x^3 P(x^2); P is fitted on [0, 0.25].
fn asin_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        0.16666666f, 0.07500094f, 0.044599403f,
        0.031100662f, 0.017149238f, 0.033690847f,
    );
}

// atan(x) = x + x^3 P(x^2); P is fitted on [0, 0.172].
fn atan_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        -0.3333333f, 0.19999537f, -0.1426381f,
        0.10742158f, -0.06446719f,
    );
}

// sinh(x) = x + x^3 P(x^2); P is fitted on [0, 0.77].
fn sinh_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        0.16666667f, 0.008333337f, 0.00019839397f,
        2.794575e-06f,
    );
}

// cbrt(1.5 + x) = P(x), to a little over a third of the digits; P is fitted on [-0.5, 0.5].
fn cbrt_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        1.1447918f, 0.25434273f, -0.058993313f,
        0.022148699f,
    );
}

// erf(x) = x (1 + P(x^2)); P is fitted on [0, 0.77].
fn erf_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        0.12837915f, -0.3761255f, 0.112824686f,
        -0.026791792f, 0.0050324425f, -0.00062034535f,
    );
}

// erfc(x) exp(x^2) (1 + 2x) = 1 + P((x - 3) / (x + 3)); P is fitted on [-0.72, 0.58].
fn erfc_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        0.25300807f, -0.13562104f, -0.04756207f,
        0.12964264f, -0.11927774f, 0.06833594f,
        -0.023741895f, 0.0024082398f, 0.0017994354f,
        -0.00056516903f,
    );
}

// 1 / x! = 1 + x P(x); P is fitted on [-0.5, 0.5].
fn factorial_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        0.5772157f, -0.65587807f, -0.042003512f,
        0.1665391f, -0.042180225f, -0.009631929f,
        0.0071079195f, -0.0011013678f,
    );
}

// x! = sqrt(2 pi x) (x / e)^x exp(P(1 / x^2) / x); P is fitted on [0, 0.0178].
fn stirling_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        0.083333306f, -0.0027638124f,
    );
}

// sin(pi x) / pi = x + x^3 P(x^2); P is fitted on [0, 0.25].
fn sin_pi_series_f32(x: f32) -> f32 {
    return polynomial(
        x,
        -1.644934f, 0.81174237f, -0.19075006f,
        0.02612806f, -0.0022550628f,
    );
}

const LOG2_E_f64: f64 = 1.4426950408889634lf;
const LOG10_E_f64: f64 = 0.4342944819032518lf;
const LN_2_f64: f64 = 0.6931471805599453lf;
const TAU_f64: f64 = 6.283185307179586lf;
const CBRT_2_f64: f64 = 1.2599210498948732lf;
const CBRT_4_f64: f64 = 1.5874010519681996lf;
const ROUNDING_SHIFT_f64: f64 = 6755399441055744.0lf;
const LN_2_HI_f64: f64 = 0.6931471805601177lf;
const LN_2_LO_f64: f64 = -1.7239444525614835e-13lf;
const QUARTER_LN_2_HI_f64: f64 = 0.17328679514002943lf;
const QUARTER_LN_2_LO_f64: f64 = -4.309861131403709e-14lf;
const LOG10_2_HI_f64: f64 = 0.3010299956640665lf;
const LOG10_2_LO_f64: f64 = -8.532344317057107e-14lf;
const HALF_PI_HI_f64: f64 = 1.5707963267948966lf;
const HALF_PI_LO_f64: f64 = 6.123233995736766e-17lf;
const QUADRANT_1_f64: f64 = 1.5707963407039642lf;
const QUADRANT_2_f64: f64 = -1.3909067675399456e-08lf;
const QUADRANT_3_f64: f64 = 6.123233995736766e-17lf;
const PER_QUADRANT_f64: f64 = 0.6366197723675814lf;
const CENTRE_1_f64: f64 = 1.189207115002721lf;
const CENTRE_1_LOG_ERROR_f64: f64 = -3.3484623336251524e-17lf;
const CENTRE_2_f64: f64 = 1.4142135623730951lf;
const CENTRE_2_LOG_ERROR_f64: f64 = 6.835808657661923e-17lf;
const CENTRE_3_f64: f64 = 1.681792830507429lf;
const CENTRE_3_LOG_ERROR_f64: f64 = -4.875160526227062e-17lf;

// 64 zeros and then the bits of 1 / (2 pi), in rows of 128, high word first.
fn turn_bits_f64(row: u32) -> vec4<u32> {
    var bits = vec4(0x00000000u, 0x00000000u, 0x28be60dbu, 0x9391054au);
    bits = select(bits, vec4(0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u), row > 0u);
    bits = select(bits, vec4(0x7f9458eau, 0xf7aef158u, 0x6dc91b8eu, 0x909374b8u), row > 1u);
    bits = select(bits, vec4(0x01924bbau, 0x82746487u, 0x3f877ac7u, 0x2c4a69cfu), row > 2u);
    bits = select(bits, vec4(0xba208d7du, 0x4baed121u, 0x3a671c09u, 0xad17df90u), row > 3u);
    bits = select(bits, vec4(0x4e64758eu, 0x60d4ce7du, 0x272117e2u, 0xef7e4a0eu), row > 4u);
    bits = select(bits, vec4(0xc7fe25ffu, 0xf7816603u, 0xfbcbc462u, 0xd6829b47u), row > 5u);
    bits = select(bits, vec4(0xdb4d9fb3u, 0xc9f2c26du, 0xd3d18fd9u, 0xa797fa8bu), row > 6u);
    bits = select(bits, vec4(0x5d49eeb1u, 0xfaf97c5eu, 0xcf41ce7du, 0xe294a4bau), row > 7u);
    bits = select(bits, vec4(0x9afed7ecu, 0x47e35742u, 0x1580cc11u, 0xbf1edaeau), row > 8u);
    return bits;
}

// exp(x) = 1 + x + x^2 P(x); P is fitted on [-0.36, 0.36].
fn exp_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        0.5lf, 0.16666666666666674lf, 0.04166666666666667lf,
        0.008333333333323584lf, 0.0013888888888881927lf, 0.0001984126988339433lf,
        2.4801587331670256e-05lf, 2.7557244942221745e-06lf, 2.7557266175047446e-07lf,
        2.5109404672957823e-08lf, 2.0917677381805066e-09lf,
    );
}

// 2 atanh(s) = 2s + s^3 P(s^2); P is fitted on [0, 0.0295].
fn log_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        0.666666666666667lf, 0.3999999999989819lf, 0.28571428626570206lf,
        0.2222221103781659lf, 0.18182896183483085lf, 0.15331487235865734lf,
        0.14619343453512615lf,
    );
}

// 2 atanh(t / 2) = t + t^3 P(t^2); P is fitted on [0, 0.0076].
fn precise_log_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        0.08333333333333333lf, 0.012499999999993856lf, 0.0022321428636087296lf,
        0.0004340253965247993lf, 8.91361869568871e-05lf,
    );
}

// sin(x) = x + x^3 P(x^2); P is fitted on [0, 0.62].
fn sin_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        -0.16666666666666666lf, 0.008333333333330887lf, -0.0001984126983666588lf,
        2.755731605459391e-06lf, -2.5051121875169608e-08lf, 1.5917412836707387e-10lf,
    );
}

// cos(x) = 1 + x^2 P(x^2); P is fitted on [0, 0.62].
fn cos_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        -0.5lf, 0.04166666666666664lf, -0.0013888888888880567lf,
        2.4801587293531266e-05lf, -2.7557315510146373e-07lf, 2.087587785361131e-09lf,
        -1.1367476269782768e-11lf,
    );
}

// asin(x) = x + x^3 P(x^2); P is fitted on [0, 0.25].
fn asin_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        0.16666666666666669lf, 0.07499999999998433lf, 0.04464285714635543lf,
        0.030381944138531247lf, 0.02237217294214989lf, 0.017352392720869973lf,
        0.013971212973552933lf, 0.011479177415184906lf, 0.01032281435018578lf,
        0.005457506718640358lf, 0.01740087944269402lf, -0.014851887071247204lf,
        0.028757851367421566lf,
    );
}

// atan(x) = x + x^3 P(x^2); P is fitted on [0, 0.172].
fn atan_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        -0.3333333333333333lf, 0.19999999999995416lf, -0.14285714284644896lf,
        0.11111111013517383lf, -0.0909090450755384lf, 0.07692181553432291lf,
        -0.06664488411798739lf, 0.05857949051651406lf, -0.050844051701967326lf,
        0.03920151873355892lf, -0.019140021905694565lf,
    );
}

// sinh(x) = x + x^3 P(x^2); P is fitted on [0, 0.77].
fn sinh_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        0.16666666666666666lf, 0.008333333333333326lf, 0.0001984126984128452lf,
        2.755731921255023e-06lf, 2.5052112626979714e-08lf, 1.605823652738599e-10lf,
        7.723296126309191e-13lf,
    );
}

// cbrt(1.5 + x) = P(x), to a little over a third of the digits; P is fitted on [-0.5, 0.5].
fn cbrt_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        1.1447142425533319lf, 0.2543834538641129lf, -0.05653050145458267lf,
        0.020857149295410677lf, -0.009260767947361154lf, 0.005166699418206393lf,
        -0.002703333870412061lf,
    );
}

// erf(x) = x (1 + P(x^2)); P is fitted on [0, 0.77].
fn erf_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        0.1283791670955126lf, -0.37612638903183737lf, 0.1128379167095431lf,
        -0.02686617064493303lf, 0.005223977622952812lf, -0.0008548326838786122lf,
        0.00012055324284081702lf, -1.4925380056723126e-05lf, 1.645648983065255e-06lf,
        -1.6288040588286554e-07lf, 1.4115861409563205e-08lf, -8.649130172891781e-10lf,
    );
}

// erfc(x) exp(x^2) (1 + 2x) = 1 + P((x - 3) / (x + 3)); P is fitted on [-0.72, 0.81].
fn erfc_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        0.25300805826972966lf, -0.13562110612458136lf, -0.0475622943534504lf,
        0.12964515870278576lf, -0.1192736634153364lf, 0.06830802734299232lf,
        -0.023770514917710026lf, 0.0025293918338891524lf, 0.001888690342133627lf,
        -0.0007798324497182811lf, -0.00010515961713183038lf, 0.00012510041733466596lf,
        4.948286050867769e-06lf, -2.010456038851426e-05lf, -7.265672930655164e-07lf,
        3.4817806731782856e-06lf, 3.439509454497199e-07lf, -6.298001063739035e-07lf,
        -1.2083636652948415e-07lf, 1.1146158678991785e-07lf, 2.256882657911408e-08lf,
        -1.521633033140763e-08lf,
    );
}

// 1 / x! = 1 + x P(x); P is fitted on [-0.5, 0.5].
fn factorial_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        0.5772156649015329lf, -0.6558780715202538lf, -0.0420026350341101lf,
        0.16653861138227663lf, -0.042197734554590194lf, -0.009621971526925548lf,
        0.007218943223626485lf, -0.0011651676146814355lf, -0.00021524140807882062lf,
        0.00012805054297706752lf, -2.013644485227352e-05lf, -1.2520197355415744e-06lf,
        1.1378312593708172e-06lf, -2.0120930363057153e-07lf,
    );
}

// x! = sqrt(2 pi x) (x / e)^x exp(P(1 / x^2) / x); P is fitted on [0, 0.0178].
fn stirling_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        0.08333333333333326lf, -0.0027777777774571845lf, 0.0007936505823676758lf,
        -0.000595186870435769lf, 0.0008360778739735296lf, -0.0016205891398973203lf,
    );
}

// sin(pi x) / pi = x + x^3 P(x^2); P is fitted on [0, 0.25].
fn sin_pi_series_f64(x: f64) -> f64 {
    return polynomial(
        x,
        -1.6449340668482264lf, 0.8117424252833519lf, -0.19075182412194128lf,
        0.026147847813078808lf, -0.0023460809634923995lf, 0.00014842817816693618lf,
        -6.972960555564221e-06lf, 2.459180384815939e-07lf,
    );
}
