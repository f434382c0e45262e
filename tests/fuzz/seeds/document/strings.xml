<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
  <string name="a">Don\'t <b>close</b> <xliff:g id="n">%1$s</xliff:g>.\n"Thank  you"</string>
  <string name="b"><![CDATA[A <i>dog</i>]]></string>
  <string-array name="c"><item>A cat</item></string-array>
  <plurals name="d">
    <item quantity="one">%d man</item>
    <item quantity="other">%d men</item>
  </plurals>
</resources>
